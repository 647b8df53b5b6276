"""Backups: the whole store as one versioned file."""
