"""From a run's result to its delivery entries: where they go, and what they say."""
