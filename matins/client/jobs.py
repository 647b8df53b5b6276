"""Adding, reading and changing jobs."""

from collections.abc import Iterable, Mapping
from typing import Any

from matins.client.base import ClientBase
from matins.client.changes import plan_change
from matins.client.definitions import Definer
from matins.errors import InputError, MatinsError
from matins.model.ids import new_job_id
from matins.model.job import Job
from matins.schedule.plan import next_due
from matins.store.jobs import NewJob, StoredJob
from matins.store.part import PAGE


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
        # Compare-and-set: a beat or another editor may get in between, and then we read again.
        for _ in range(100):
            old, now = self._stored(job), self._now()
            job, definer = old.id, self._definer(now)
            change = plan_change(old, definer.edited(old.definition, changes), pausing, now)
            if self._backend.store.jobs.update(old, change.job, change.gap, change.lifts_hold):
                if change.drops_reruns:
                    from matins.policy.conclude import drop_reruns

                    drop_reruns(self._backend, job, change.job.definition)
                return self.job(job).model_copy(update={"notices": definer.notices + change.notices})
        raise MatinsError(f"Job {job} keeps being changed by someone else. Try again.")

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


def _paused(options: dict[str, Any]) -> bool | None:
    paused = options.pop("paused", None)
    if paused is not None and not isinstance(paused, bool):
        raise InputError("paused: it should be true or false")
    return paused
