"""The rule of a job that is being made or edited."""

import re
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

from matins.core.errors import InputError, about_field
from matins.core.model.base import quoted
from matins.core.model.job import Definition, JobSpec
from matins.core.model.rule import (
    BoundedRule,
    CronRule,
    IntervalRule,
    ManualRule,
    ManyRule,
    OnceRule,
    Rule,
)
from matins.core.model.time import format_duration, humanize, instant, millis, moment
from matins.core.schedule.line import occurrences
from matins.core.schedule.parse import parse_schedule, shortest_gap
from matins.core.schedule.timeline import first_after, timeline, with_each
from matins.core.schedule.timing import BOUNDS, Bounds, zone_named_in

_UNBOUNDED = Bounds(None, None, [], None, [])


def rule_for(spec: JobSpec, zone: str, now: int, old: Definition | None, *, retyped: bool) -> Rule:
    """What an edit leaves as it was goes on counting from where it did. `retyped`: the edit names the schedule."""
    given = {name: value for name in BOUNDS if (value := getattr(spec, name))}
    bounds = Bounds.read(given, zone) if given else _UNBOUNDED
    with about_field("schedule"):
        if old is None:
            return bounds.around(parse_schedule(spec.schedule, zone, now, bounds.start))
        rule = unbounded(old)
        old_start = old.rule.start if old.start and isinstance(old.rule, BoundedRule) else None
        # Without a start that has passed, the job still counts as it did.
        new_start = bounds.start != old_start and (bounds.start is not None or (old_start or 0) > now)
        if zone != old.timezone and not retyped:
            if zone_named_in(spec.schedule):
                raise InputError(f"The schedule itself names {old.timezone}. Change the zone there.")
            rule = _moved(rule, old.timezone, zone) if _by_the_clock(spec.schedule) else rule
        if retyped or (new_start and not isinstance(rule, OnceRule)):
            read = parse_schedule(spec.schedule, zone, now, bounds.start)
            rule = read if new_start else _counted_as_before(read, rule)
        return bounds.around(rule)


def _counted_as_before(new: Rule, old: Rule) -> Rule:
    """Each of the new schedules that the job has already stays the one that it has."""
    if isinstance(new, ManyRule):
        return ManyRule(rules=[_counted_as_before(each, old) for each in new.rules])
    before = old.rules if isinstance(old, ManyRule) else [old]
    return next((each for each in before if _uncounted(each) == _uncounted(new)), new)


def _uncounted(rule: Rule) -> object:
    """A rule without the moment that it counts from."""
    if isinstance(rule, BoundedRule):
        return _uncounted(rule.rule), rule.start, rule.end, rule.quiet
    if isinstance(rule, CronRule) and rule.stride:
        return rule.cron, rule.minutes, rule.workdays, rule.stride.every, rule.stride.unit
    return rule.every if isinstance(rule, IntervalRule) else rule


def check_ahead(job: Definition, now: int) -> None:
    if isinstance(job.rule, ManualRule) or first_after(job.rule, job.timezone, now) is not None:
        return
    if any(getattr(job, name) for name in BOUNDS):
        raise InputError(
            "With those dates, days off and quiet hours, it would never fire. Widen them.", field="schedule"
        )
    raise InputError(
        f"{quoted(job.schedule)} is not in the future in {job.timezone}. Give a later time.", field="schedule"
    )


def check_repeat_and_jitter(job: Definition, now: int) -> None:
    if isinstance(job.rule, OnceRule) and (job.repeat or 1) > 1:
        raise InputError(
            "A one-time job cannot repeat. Drop the repeat count, or use 'every …' or cron.", field="repeat"
        )
    if isinstance(job.rule, ManualRule) and job.repeat:
        raise InputError(
            "Only scheduled runs count toward a repeat count, and this job has no schedule. Drop it.",
            field="repeat",
        )
    shortest = shortest_gap(job.rule, job.timezone, now) if job.jitter else None
    if job.jitter and shortest is not None and millis(job.jitter) > shortest:
        raise InputError(
            f"A jitter of {format_duration(millis(job.jitter))} would run into the next occurrence. "
            f"Use {format_duration(shortest)} or less.",
            field="jitter",
        )


def _moved(rule: Rule, old: str, new: str) -> Rule:
    """With each of its instants at the same time on the new zone's clocks."""

    def move(at: int) -> int:
        return instant(moment(at, ZoneInfo(old)).replace(tzinfo=ZoneInfo(new)))

    if isinstance(rule, ManyRule):
        return ManyRule(rules=[_moved(each, old, new) for each in rule.rules])
    if isinstance(rule, BoundedRule):
        start, end, inner = rule.start and move(rule.start), rule.end and move(rule.end), rule.rule
        if start and isinstance(inner, IntervalRule):
            inner = IntervalRule(every=inner.every, since=start - inner.every)
        return rule.model_copy(update={"rule": inner, "start": start, "end": end})
    return OnceRule(at=move(rule.at)) if isinstance(rule, OnceRule) else rule


def unbounded(job: Definition) -> Rule:
    wrapped = any(getattr(job, name) for name in BOUNDS)
    return job.rule.rule if wrapped and isinstance(job.rule, BoundedRule) else job.rule


def _by_the_clock(schedule: str) -> bool:
    """Whether a new zone moves it: not a span from when it was typed, nor a time with an offset."""
    return not re.search(r"(?i)^in (?!.* at )|from now$|:\d\d(\.\d+)?(z|[+-][\d:]+)$", schedule.strip())


def stale_too_soon(job: Definition, now: int) -> list[str]:
    coming = islice(occurrences(timeline(job.rule, job.timezone), now), 500)
    longest = max((later - earlier for earlier, later in pairwise(coming)), default=0)
    if not job.stale_after or millis(job.stale_after) > longest:
        return []
    return [
        f"Its runs are up to {humanize(longest)} apart, so it would be stale while all is well. "
        "Give it a longer --stale-after."
    ]


def with_clock_changes(rule: Rule, whose: str) -> Rule:
    like = whose == "celery" or None
    return with_each(
        rule,
        CronRule,
        lambda each: each if each.like_celery == like else each.model_copy(update={"like_celery": like}),
    )
