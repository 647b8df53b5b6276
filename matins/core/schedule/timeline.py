"""The occurrences of a rule."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeVar
from zoneinfo import ZoneInfo

from matins.core.model.rule import BoundedRule, CronRule, IntervalRule, ManyRule, OnceRule, Rule
from matins.core.schedule.calendar import DaysOff, NthWorkday
from matins.core.schedule.composed import Bounded, Many
from matins.core.schedule.cron import Cron
from matins.core.schedule.cron_fields import read_cron
from matins.core.schedule.line import Timeline

_R = TypeVar("_R")
_NO_DAYS_OFF = DaysOff()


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


def timeline(rule: Rule, zone: str, days_off: DaysOff = _NO_DAYS_OFF) -> Timeline:
    if isinstance(rule, CronRule):
        fields = read_cron(rule.cron)
        workday = NthWorkday(rule.workdays, days_off) if rule.workdays else None
        only = tuple(each for each in (rule.stride, workday) if each)
        fields = replace(fields, minutes=rule.minutes) if rule.minutes else fields
        return Cron(fields, ZoneInfo(zone), only, bool(rule.like_celery))
    if isinstance(rule, ManyRule):
        return Many([timeline(each, zone, days_off) for each in rule.rules])
    if isinstance(rule, BoundedRule):
        own = DaysOff(rule.holidays, frozenset(rule.skipped))
        return Bounded(
            timeline(rule.rule, zone, own or days_off), rule.start, rule.end, rule.quiet, own, ZoneInfo(zone)
        )
    if isinstance(rule, IntervalRule):
        return Interval(rule.every, rule.since)
    return Once(rule.at if isinstance(rule, OnceRule) else -1)  # a manual rule: nothing is ever ahead


def first_after(rule: Rule, zone: str, at: int) -> int | None:
    return _cron_after(rule, zone, at) if isinstance(rule, CronRule) else timeline(rule, zone).after(at)


@lru_cache(maxsize=4096)
def _cron_after(rule: CronRule, zone: str, at: int) -> int | None:
    """The jobs of a burst, or of an import, mostly share their schedules."""
    return timeline(rule, zone).after(at)


def with_each(rule: Rule, kind: type[_R], change: Callable[[_R], Rule]) -> Rule:
    """With each of its parts of this kind changed."""
    if isinstance(rule, ManyRule):
        return ManyRule(rules=[with_each(each, kind, change) for each in rule.rules])
    if isinstance(rule, BoundedRule):
        return rule.model_copy(update={"rule": with_each(rule.rule, kind, change)})
    return change(rule) if isinstance(rule, kind) else rule


def carried_back(rule: Rule) -> Rule:
    """With each interval's lattice going back to before its job was made."""
    return with_each(
        rule,
        IntervalRule,
        lambda each: IntervalRule(every=each.every, since=each.since % each.every - each.every),
    )
