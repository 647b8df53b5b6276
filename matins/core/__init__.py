"""Records, schedules, settings, errors and logs. Nothing here knows of Redis or Celery."""
