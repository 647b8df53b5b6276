"""The occurrences of a rule."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol
from zoneinfo import ZoneInfo

from matins.model.rule import CronRule, IntervalRule, OnceRule, Rule
from matins.model.time import SECOND
from matins.schedule.cron import Cron
from matins.schedule.cron_fields import read_cron


class Timeline(Protocol):
    def after(self, at: int) -> int | None:
        """The first occurrence strictly after `at`."""

    def count(self, after: int, until: int) -> int:
        """How many occurrences lie after `after`, up to and including `until`, without visiting each."""


@dataclass(frozen=True, slots=True)
class Interval:
    """Elapsed time on a fixed lattice, so that neither a late run nor a clock change makes it drift."""

    every: int
    since: int

    def _passed(self, at: int) -> int:
        return max(at - self.since, 0) // self.every

    def after(self, at: int) -> int:
        return self.since + (self._passed(at) + 1) * self.every

    def count(self, after: int, until: int) -> int:
        return max(self._passed(until) - self._passed(after), 0)


@dataclass(frozen=True, slots=True)
class Once:
    at: int

    def after(self, at: int) -> int | None:
        return self.at if self.at > at else None

    def count(self, after: int, until: int) -> int:
        return int(after < self.at <= until)


def timeline(rule: Rule, zone: str) -> Timeline:
    if isinstance(rule, CronRule):
        return Cron(read_cron(rule.cron), ZoneInfo(zone))
    if isinstance(rule, IntervalRule):
        return Interval(rule.every, rule.since)
    return Once(rule.at if isinstance(rule, OnceRule) else -1)  # a manual rule: nothing is ever ahead


def occurrences(line: Timeline, after: int, until: int | None = None) -> Iterator[int]:
    at = line.after(after)
    while at is not None and (until is None or at <= until):
        yield at
        at = line.after(at)


def latest(line: Timeline, after: int, until: int, wanted: int) -> list[int]:
    """The last `wanted` occurrences of a range, at a cost that does not grow with their number."""
    reach = SECOND
    while until - reach > after and line.count(until - reach, until) < wanted:
        reach *= 2
    return list(occurrences(line, max(until - reach, after), until))[-wanted:]
