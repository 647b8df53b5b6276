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


Rule = CronRule | IntervalRule | OnceRule
