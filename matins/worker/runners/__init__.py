"""One module a kind of action. A runner writes the attempt's output, and raises RunError if it fails."""
