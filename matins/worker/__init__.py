"""The worker: claim a run, give it a context of its own, run it, and record how it ended."""
