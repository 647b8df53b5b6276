"""Schedules: text becomes a rule, and a rule in a zone becomes a timeline of occurrences."""
