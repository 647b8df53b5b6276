"""Reads the jobs of other schedulers."""
