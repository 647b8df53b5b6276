"""A schedule as it is stored: the meaning of the user's text, fixed when it was typed.

The text is never parsed again, so a later parser cannot move a stored job.
"""

from matins.model.base import Model


class CronRule(Model):
    cron: str


class IntervalRule(Model):
    every: int
    since: int


class OnceRule(Model):
    at: int


class ManualRule(Model):
    """No occurrences: the job runs only on request, or after another."""

    manual: bool


Rule = CronRule | IntervalRule | OnceRule | ManualRule
