"""The rule of a job that is being made or edited."""

import re
from zoneinfo import ZoneInfo

from matins.core.errors import InputError, about_field
from matins.core.model.base import quoted
from matins.core.model.job import Definition, JobSpec
from matins.core.model.rule import BoundedRule, ManualRule, ManyRule, OnceRule, Rule
from matins.core.model.time import format_duration, instant, millis, moment
from matins.core.schedule.parse import parse_schedule, shortest_gap
from matins.core.schedule.timeline import first_after
from matins.core.schedule.timing import BOUNDS, Bounds, zone_named_in


def rule_for(spec: JobSpec, zone: str, now: int, old: Definition | None) -> Rule:
    """`old` is given if its schedule stands. What was counted from the job's making is then not counted again."""
    bounds = Bounds.read({name: getattr(spec, name) for name in BOUNDS}, zone)
    with about_field("schedule"):
        kept = unbounded(old) if old else None
        if (
            old is None
            or kept is None
            or (spec.start not in (None, old.start) and not isinstance(kept, OnceRule))
        ):
            kept = parse_schedule(spec.schedule, zone, now, bounds.start)
        elif zone != old.timezone:
            if zone_named_in(spec.schedule):
                raise InputError(f"The schedule itself names {old.timezone}. Change the zone there.")
            kept = _moved(kept, old.timezone, zone) if _by_the_clock(spec.schedule) else kept
        return bounds.around(kept)


def check_ahead(job: Definition, now: int) -> None:
    if isinstance(job.rule, ManualRule) or first_after(job.rule, job.timezone, now) is not None:
        return
    if any(getattr(job, name) for name in BOUNDS):
        raise InputError(
            "With those dates and quiet hours, it would never fire. Widen them.", field="schedule"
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
        return rule.model_copy(
            update={"start": rule.start and move(rule.start), "end": rule.end and move(rule.end)}
        )
    return OnceRule(at=move(rule.at)) if isinstance(rule, OnceRule) else rule


def unbounded(job: Definition) -> Rule:
    wrapped = any(getattr(job, name) for name in BOUNDS)
    return job.rule.rule if wrapped and isinstance(job.rule, BoundedRule) else job.rule


def _by_the_clock(schedule: str) -> bool:
    """Whether a new zone moves it: not a span from when it was typed, nor a time with an offset."""
    return not re.search(r"(?i)^in (?!.* at )|from now$|:\d\d(\.\d+)?(z|[+-][\d:]+)$", schedule.strip())
