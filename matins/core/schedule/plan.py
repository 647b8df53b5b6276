"""What to do about a job that is due: which occurrences run, which were missed, and what comes next."""

from dataclasses import dataclass

from matins.core.model import ids
from matins.core.model.job import DEFAULT_GRACE, Definition
from matins.core.model.run import Trigger
from matins.core.model.time import SECOND, format_duration, millis
from matins.core.schedule.composed import Bounded
from matins.core.schedule.line import Timeline, latest
from matins.core.schedule.timeline import first_after, timeline

MAX_CATCH_UP = 100
# A beat that starts this soon after an occurrence has only been restarted; the occurrence is on time.
GRACE = 5 * SECOND


@dataclass(frozen=True, slots=True)
class Due:
    occurrence: int
    fire_at: int  # the occurrence plus its jitter, or its grace


@dataclass(frozen=True, slots=True)
class Gap:
    """Occurrences in a row that did not run. They make one record."""

    first: int
    last: int
    count: int
    reason: str


@dataclass(frozen=True, slots=True)
class Plan:
    runs: list[int]
    trigger: Trigger
    gap: Gap | None
    next: Due | None
    is_lapse: bool = False  # no run makes its gap good


def jittered(job_id: str, job: Definition, occurrence: int) -> Due:
    """Hashed and not random, so that every beat finds the same time."""
    if job.expect_ping:  # there is nothing to do until its ping is late
        return Due(occurrence, occurrence + millis(job.grace or DEFAULT_GRACE))
    window = millis(job.jitter) if job.jitter else 0
    delay = int(ids.derive("jitter", job_id, occurrence), 16) % window if window else 0
    return Due(occurrence, occurrence + delay)


def next_due(job_id: str, job: Definition, after: int) -> Due | None:
    occurrence = first_after(job.rule, job.timezone, after)
    return None if occurrence is None else jittered(job_id, job, occurrence)


def gap_between(line: Timeline, first: int, until: int, reason: str) -> Gap | None:
    """The gap made of `first` and every later occurrence up to `until`."""
    if first > until:
        return None
    last = latest(line, first, until, 1) or [first]
    return Gap(first, last[0], 1 + line.count(first, until), reason)


def plan(job_id: str, job: Definition, due: int, now: int, watching_since: int) -> Plan:
    """`due` is the oldest occurrence not yet recorded.

    An occurrence is late if it passed while the beat was not watching, or if the next is due as well.
    One that is only held up by a burst of other jobs is not late, and is never dropped.
    """
    following = next_due(job_id, job, due)
    if due >= watching_since and not job.max_lateness and not (following and following.fire_at <= now):
        return Plan([due], "schedule", None, following)  # on time, as nearly all are
    line = timeline(job.rule, job.timezone)
    passed = [due]
    if following and following.fire_at <= now:
        passed += latest(line, due, now, (MAX_CATCH_UP if job.catch_up == "all" else 1) + 1)
        if jittered(job_id, job, passed[-1]).fire_at > now:
            passed.pop()
        following = next_due(job_id, job, passed[-1])

    unwatched = jittered(job_id, job, passed[-1]).fire_at < watching_since - GRACE
    if job.catch_up == "all":
        runs, reason = passed[-MAX_CATCH_UP:], f"only the latest {MAX_CATCH_UP} are caught up"
    else:
        runs = [] if unwatched and job.catch_up == "skip" else passed[-1:]
        reason = f"catch-up is {job.catch_up!r}"
    if unwatched and isinstance(line, Bounded) and line.quiet_until(now):
        runs, reason = [], "one returned only in the job's quiet hours"
    if job.max_lateness:
        limit = millis(job.max_lateness)
        timely = [at for at in runs if now - jittered(job_id, job, at).fire_at <= limit]
        if timely != runs:
            runs, reason = timely, f"it was more than {format_duration(limit)} late"

    gap = gap_between(
        line, due, runs[0] - 1 if runs else passed[-1], f"No beat fired it in time, and {reason}."
    )
    # An occurrence that is overtaken while a beat is merely busy has the next one to stand for it.
    overtaken = job.catch_up == "skip" and due >= watching_since - GRACE
    is_lapse = gap is not None and not (runs and (job.catch_up == "once" or overtaken))
    return Plan(runs, "catch_up" if unwatched or len(runs) > 1 else "schedule", gap, following, is_lapse)
