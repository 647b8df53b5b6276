"""Which occurrence a ping counts for, and what follows when none comes. Other machines' clocks differ from ours."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

from matins.core.model.base import Model
from matins.core.model.job import DEFAULT_GRACE, Definition
from matins.core.model.rule import BoundedRule, IntervalRule, Rule
from matins.core.model.time import DAY, HOUR, MINUTE, format_duration, millis, moment
from matins.core.schedule.line import latest
from matins.core.schedule.plan import Due, Gap, gap_between, jittered
from matins.core.schedule.timeline import first_after, timeline

_LEAST_EARLY, _MOST_EARLY = 5 * MINUTE, 30 * MINUTE
_NEAR_AN_HOUR = 10 * MINUTE


class PingHistory(Model):
    """What a job remembers of its latest pings."""

    last: str = ""  # a digest of the latest, to know a repeat by
    last_at: int = 0
    ended_rid: str = ""  # the sender's id for the run that ended last
    offsets: list[int] = []  # how long after an occurrence each of the latest came, since one was on time


@dataclass(frozen=True, slots=True)
class PingPlan:
    occurrence: int | None  # that the new run stands for; None for a ping outside the schedule
    gap: Gap | None
    next: Due | None
    late: str | None = None  # why the run fails


def plan_ping(job_id: str, job: Definition, due: int | None, now: int) -> PingPlan:
    if due is None:
        return PingPlan(None, None, None)
    line = timeline(rule := _counted_from(job.rule, due), job.timezone)
    following = line.after(due)
    early = min(max(_grace(job), _LEAST_EARLY), _MOST_EARLY, ((following or due + DAY) - due) // 3)
    occurrence, gap = None, None
    if now >= due - early:
        [occurrence] = latest(line, due, now, 1) or [due]
        gap = gap_between(
            line, due, occurrence - 1, "No ping came for it, but one came in time for a later one."
        )
    if rule is not job.rule:  # we cannot know an interval's phase elsewhere, so it counts from each ping
        return PingPlan(occurrence, gap, _next(job_id, job, _counted_from(job.rule, now), now))
    if occurrence is None:
        return PingPlan(None, None, jittered(job_id, job, due))
    return PingPlan(occurrence, gap, _next(job_id, job, rule, occurrence))


def plan_end(job_id: str, job: Definition, due: int | None, now: int) -> PingPlan:
    """For the end of a run whose start has been counted."""
    if due is None:
        return PingPlan(None, None, None)
    rule = _counted_from(job.rule, now)
    return PingPlan(
        None, None, jittered(job_id, job, due) if rule is job.rule else _next(job_id, job, rule, now)
    )


def plan_lateness(
    job_id: str, job: Definition, due: int, now: int, watching_since: int, history: PingHistory
) -> PingPlan:
    """`due` has had its grace, and no ping."""
    rule, grace = _counted_from(job.rule, due), _grace(job)
    if due < watching_since:  # its ping may have come to a closed door
        reason = "Matins was down, and so cannot tell whether the work was done."
        gap = gap_between(
            timeline(rule, job.timezone), due, max(min(now - grace, watching_since - 1), due), reason
        )
        return PingPlan(None, gap, _next(job_id, job, rule, gap.last if gap else due))
    shown = f"{moment(due, ZoneInfo(job.timezone)):%a %Y-%m-%d %H:%M:%S %Z}"
    late = f"No ping came within {format_duration(grace)} of {shown}.{_zone_hint(job, history)}"
    return PingPlan(due, None, _next(job_id, job, rule, due), late)


def offset_of(job: Definition, now: int) -> int | None:
    """How long after the nearest occurrence this is, or before it if negative."""
    if _counted_from(job.rule, now) is not job.rule:
        return None
    line = timeline(job.rule, job.timezone)
    near = [*latest(line, now - DAY, now, 1), *filter(None, [line.after(now)])]
    return min((now - each for each in near), key=abs, default=None)


def _zone_hint(job: Definition, history: PingHistory) -> str:
    hours = {round(each / HOUR) for each in history.offsets}
    whole = all(abs(each - round(each / HOUR) * HOUR) <= _NEAR_AN_HOUR for each in history.offsets)
    if len(history.offsets) < 2 or len(hours) != 1 or not whole or not 0 < abs(off := hours.pop()) <= 14:
        return ""
    usual = moment(history.last_at, ZoneInfo(job.timezone)).utcoffset()
    theirs = (millis(usual) if usual else 0) / HOUR - off
    return (
        f" Its pings keep coming {abs(off)}h {'late' if off > 0 else 'early'}, so their machine may be in another "
        f"time zone than {job.timezone}, at UTC{theirs:+g}. If so, give the job that zone with --tz."
    )


def _grace(job: Definition) -> int:
    return millis(job.grace or DEFAULT_GRACE)


def _next(job_id: str, job: Definition, rule: Rule, after: int) -> Due | None:
    occurrence = first_after(rule, job.timezone, after)
    return None if occurrence is None else jittered(job_id, job, occurrence)


def _counted_from(rule: Rule, at: int) -> Rule:
    """An interval with an occurrence at that instant. Any other rule is returned itself."""
    if isinstance(rule, IntervalRule):
        return IntervalRule(every=rule.every, since=at - rule.every)
    if isinstance(rule, BoundedRule) and (inner := _counted_from(rule.rule, at)) is not rule.rule:
        return rule.model_copy(update={"rule": inner})
    return rule
