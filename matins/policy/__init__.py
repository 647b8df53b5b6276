"""What follows from a run's end: a retry, a hold, a pause, a notice."""
