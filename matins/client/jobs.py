"""Adding, reading and changing jobs."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from matins.client.base import ClientBase
from matins.client.definitions import Definer
from matins.errors import InputError, MatinsError
from matins.model.ids import new_job_id
from matins.model.job import PINS, Definition, Job, JobState
from matins.model.rule import ManualRule
from matins.policy.conclude import drop_reruns
from matins.schedule.plan import Due, Gap, gap_between, jittered, next_due
from matins.schedule.timeline import timeline
from matins.store.jobs import NewJob, StoredJob
from matins.store.part import PAGE

_LIFTS_HOLD = (*PINS, "daily_budget", "daily_tokens")

_Change = tuple[NewJob, Gap | None, list[str]]


class JobMethods(ClientBase):
    def add(self, schedule: str | None = None, **options: Any) -> Job:
        """Add a job. The options are `matins add`'s, spelled with underscores."""
        [job] = self.add_many([{"schedule": schedule, **options}])
        if job.name and len(self._backend.store.jobs.named(job.name, limit=2)) > 1:
            job.notices.append(f"Another job is also named {job.name!r}, so commands will need their ids.")
        return job

    def add_many(self, jobs: Iterable[Mapping[str, Any]]) -> list[Job]:
        """Add jobs, each given as `add`'s arguments. If any is refused, none is stored."""
        given = list(jobs)
        now = self._now()
        drafts = []
        for number, options in enumerate(given, 1):
            try:
                drafts.append(self._draft(options, now))
            except InputError as error:
                raise InputError(f"Job {number}: {error}" if len(given) > 1 else str(error)) from None
        store = self._backend.store
        store.jobs.add([job for job, _ in drafts])
        notices = {job.id: notices for job, notices in drafts}
        added = list(notices)
        return [
            self._record(stored).model_copy(update={"notices": notices[stored.id]})
            for start in range(0, len(added), PAGE)
            for stored in store.jobs.get_many(added[start : start + PAGE])
            if isinstance(stored, StoredJob)
        ]

    def jobs(self) -> list[Job]:
        """Every job, oldest first. One that cannot be read is left out, and `status` names it."""
        return [self._record(stored) for stored in self._open().jobs.all() if isinstance(stored, StoredJob)]

    def job(self, job: str) -> Job:
        return self._record(self._stored(job))

    def edit(self, job: str, **changes: Any) -> Job:
        """Change `add`'s options; None resets one. A new schedule counts from now, and fires nothing."""
        pausing = _paused(changes)

        def change(old: StoredJob, now: int) -> _Change:
            definer = self._definer(now)
            definition = definer.edited(old.definition, changes)
            new, gap, notices = _rescheduled(old, definition, pausing, now)
            return new, gap, definer.notices + notices

        return self._update(job, change)

    def pause(self, job: str) -> Job:
        """Stop firing. Runs that are queued or running go on."""
        return self.edit(job, paused=True)

    def resume(self, job: str) -> Job:
        """Fire again from the next occurrence after now."""
        return self.edit(job, paused=False)

    def remove(self, job: str) -> None:
        """Remove a job and its history. A run under way finishes, and undelivered results still go out."""
        self._backend.store.jobs.remove(self._find(job).id)

    def _definer(self, now: int) -> Definer:
        return Definer(self._backend, now, lambda job: self._find(job).id)

    def _draft(self, options: Mapping[str, Any], now: int) -> tuple[NewJob, list[str]]:
        if not isinstance(options, Mapping):
            raise InputError(
                "A job is a mapping of options, such as {'schedule': '@daily', 'command': 'date'}."
            )
        fields, id = dict(options), new_job_id()
        paused = _paused(fields)
        definer = self._definer(now)
        definition = definer.new(fields)
        due = None if paused else next_due(id, definition, now)
        return NewJob(id, definition, "paused" if paused else "scheduled", due), definer.notices

    def _update(self, job: str, change: Callable[[StoredJob, int], _Change]) -> Job:
        # Compare-and-set: a beat or another editor may get in between, and then we read again.
        for _ in range(100):
            old = self._stored(job)
            job = old.id
            new, gap, notices = change(old, self._now())
            rescheduled = (
                new.definition.rule != old.definition.rule
                or new.definition.timezone != old.definition.timezone
            )
            paused, resumed = (
                (new.state == "paused" != old.record.state),
                (old.record.state == "paused" != new.state),
            )
            mended = any(
                getattr(new.definition, name) != getattr(old.definition, name) for name in _LIFTS_HOLD
            )
            if self._backend.store.jobs.update(old, new, gap, rescheduled or resumed or mended):
                if rescheduled or paused:
                    drop_reruns(self._backend, old.id, new.definition)
                return self.job(job).model_copy(update={"notices": notices})
        raise MatinsError(f"Job {job} keeps being changed by someone else. Try again.")


def _paused(options: dict[str, Any]) -> bool | None:
    paused = options.pop("paused", None)
    if paused is not None and not isinstance(paused, bool):
        raise InputError("paused: it should be true or false")
    return paused


def _rescheduled(old: StoredJob, job: Definition, pausing: bool | None, now: int) -> _Change:
    """The job's state and next time after a change, and any overdue occurrences that the change drops."""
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
            reason = f"The job was {'paused' if paused else 'edited'} before a beat fired it."
            gap = gap_between(timeline(was.rule, was.timezone), old.due, now, reason)

    # A paused job stays paused even with nothing left to fire, or a later edit would start it unasked.
    alive = due is not None or isinstance(job.rule, ManualRule)
    stays_paused = paused and (alive or old.record.state == "paused")
    state: JobState = "paused" if stays_paused else "scheduled" if alive else "completed"
    notices = []
    if state == "completed" and (pausing is not None or not same_times or old.record.state != "completed"):
        cause, fix = ("repeat count is used up", "--repeat") if spent else ("time has passed", "--schedule")
        notices.append(
            f"The job is completed: its {cause}. Run it now with `matins run {old.id}`, "
            f"or change that with `matins edit {old.id} {fix} …`."
        )
    return NewJob(old.id, job, state, due if state == "scheduled" else None), gap, notices
