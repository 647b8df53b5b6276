"""The beat. There is no leader and no lock: any number may run, and each step is a compare-and-set.

Each duty is one file, with a `run_once` that does one bounded pass and says how long it can rest.
"""
