"""Celery carries ids, runs the pools and feeds Flower. Losing or repeating a message changes nothing."""
