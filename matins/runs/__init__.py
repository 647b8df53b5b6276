"""The life of one run: an attempt, its processes, and what follows from its end."""
