"""Child processes, which the worker and the agent both start."""
