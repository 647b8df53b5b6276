"""A schedule as it is stored: the meaning of the user's text, fixed when it was typed.

The text is never parsed again, so a later parser cannot move a stored job.
"""

from datetime import date
from typing import Literal

from matins.core.model.base import Model


class Stride(Model):
    """Every nth day, week or month, counted from the one that holds `since`. A week starts on Monday."""

    every: int
    unit: Literal["day", "week", "month"]
    since: date

    def includes(self, day: date) -> bool:
        return (self._number(day) - self._number(self.since)) % self.every == 0

    def _number(self, day: date) -> int:
        if self.unit == "month":
            return day.year * 12 + day.month
        return (day.toordinal() - 1) // (7 if self.unit == "week" else 1)


class Workdays(Model):
    """Certain of a month's Mondays to Fridays."""

    nth: tuple[int, ...]  # -1 is the last
    business: bool  # holidays and skipped dates are not counted


class CronRule(Model):
    cron: str
    # What words can say and cron cannot: any minutes of the day, in place of the first two fields; and a stride.
    minutes: tuple[int, ...] | None = None
    stride: Stride | None = None
    workdays: Workdays | None = None
    like_celery: bool | None = None  # when the clocks change


class IntervalRule(Model):
    every: int
    since: int


class OnceRule(Model):
    at: int


class ManualRule(Model):
    """No occurrences: the job runs only on request, or after another."""

    manual: bool


class ManyRule(Model):
    """An instant that several of the rules share is one occurrence."""

    rules: list["Rule"]


class BoundedRule(Model):
    rule: "Rule"
    start: int | None = None  # both are included
    end: int | None = None
    quiet: list[
        tuple[int, int]
    ] = []  # minutes of the day: from the first, up to but not including the second
    holidays: str | None = None  # a country, and perhaps - and a part of it
    skipped: list[date] = []


Rule = CronRule | IntervalRule | OnceRule | ManualRule | ManyRule | BoundedRule
