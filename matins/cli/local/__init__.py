"""Matins on one machine: `up`, `down` and `demo`."""
