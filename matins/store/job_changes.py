"""What an edit, a pause or a resume does to a job's state and its next time."""

from dataclasses import dataclass

from matins.core.model.job import PINS, Definition, JobState
from matins.core.model.rule import ManualRule
from matins.core.schedule.plan import Due, Gap, gap_between, jittered, next_due
from matins.core.schedule.timeline import timeline
from matins.store.job_records import NewJob, StoredJob

_LIFTS_HOLD = (*PINS, "daily_budget", "daily_tokens")


@dataclass(frozen=True, slots=True)
class Change:
    job: NewJob
    gap: Gap | None  # overdue occurrences that will now never fire
    notices: list[str]
    lifts_hold: bool
    drops_retries: bool


def plan_change(
    old: StoredJob,
    job: Definition,
    pausing: bool | None,
    now: int,
    *,
    busy: bool = False,
    until: int | None = None,
) -> Change:
    """`busy`: it has an unfinished run, whose retries a pause must stop even if the schedule is over.

    `until`: when the pause that is asked for ends.
    """
    was = old.definition
    paused = old.record.state == "paused" if pausing is None else pausing
    spent = job.repeat is not None and old.record.repeat.completed >= job.repeat
    same_times = (job.rule, job.timezone) == (was.rule, was.timezone)
    due: Due | None = None
    gap = None
    if old.due is not None and same_times and not paused and not spent:
        due = jittered(old.id, job, old.due)
    else:
        due = None if spent else next_due(old.id, job, now)
        if old.due is not None:
            awaited = "its ping came" if was.expect_ping else "a beat fired it"
            reason = f"The job was {'paused' if paused else 'edited'} before {awaited}."
            gap = gap_between(timeline(was.rule, was.timezone), old.due, now, reason)

    # A paused job stays paused even with nothing left to fire, or a later edit would start it unasked.
    alive = due is not None or isinstance(job.rule, ManualRule) or bool(job.leaders)
    stays_paused = paused and (alive or busy or old.record.has_trigger or old.record.state == "paused")
    state: JobState = "paused" if stays_paused else "scheduled" if alive else "completed"
    notices = []
    if state == "completed" and (pausing is not None or not same_times or old.record.state != "completed"):
        cause, fix = ("repeat count is used up", "--repeat") if spent else ("time has passed", "--schedule")
        notices.append(
            f"The job is completed: its {cause}. Run it now with `matins run {old.id}`, "
            f"or change that with `matins edit {old.id} {fix} …`."
        )
    was_paused, is_paused = old.record.state == "paused", state == "paused"
    resume_at = (old.resume_at if pausing is None else until) if is_paused else None
    mended = any(getattr(job, name) != getattr(was, name) for name in _LIFTS_HOLD)
    return Change(
        NewJob(old.id, job, state, due if state == "scheduled" else None, resume_at=resume_at),
        gap,
        notices,
        lifts_hold=mended or not same_times or (was_paused and not is_paused),
        drops_retries=not same_times or (is_paused and not was_paused),
    )
