"""Schedules in words. `spelling` evens out the text, `clauses` reads every word of it, and `meaning` makes the rule."""
