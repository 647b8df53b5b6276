"""Steps and sleeps, as a run's own code sees them. This needs only the standard library, and must load quickly."""
