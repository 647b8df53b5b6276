"""Adding, reading and changing jobs."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from matins.client.base import ClientBase
from matins.client.changes import plan_change
from matins.client.definitions import Definer, callers_origin
from matins.errors import ConflictError, InputError, MatinsError
from matins.model.ids import derive, new_job_id
from matins.model.job import Definition, Job
from matins.model.target import Target
from matins.model.time import SECOND
from matins.schedule.plan import next_due
from matins.schedule.timing import Preview, preview
from matins.store.job_records import NewJob, StoredJob, as_stored

NAMESAKE = "Another job is also named"


class JobMethods(ClientBase):
    def add(self, schedule: str | None = None, **options: Any) -> Job:
        """Add a job. The options are `matins add`'s, spelled with underscores."""
        return self._add({"schedule": schedule, **options}, origin=callers_origin())

    def add_many(self, jobs: Iterable[Mapping[str, Any]]) -> list[Job]:
        """Add jobs, each given as `add`'s arguments. If any is refused, none is stored."""
        given = list(jobs)
        now, origin = self._now(), callers_origin()
        drafts = []
        for number, options in enumerate(given, 1):
            try:
                drafts.append(self._draft(new_job_id(), options, now, origin))
            except InputError as error:
                raise InputError(
                    f"Job {number}: {error}" if len(given) > 1 else str(error), field=error.field
                ) from None
        self._backend.store.jobs.add([job for job, _ in drafts])
        return [
            self._record(as_stored(job, now)).model_copy(update={"notices": notices})
            for job, notices in drafts
        ]

    def jobs(self) -> list[Job]:
        """Every job, oldest first. One that cannot be read is left out, and `status` names it."""
        return [self._record(stored) for stored in self._open().jobs.all() if isinstance(stored, StoredJob)]

    def job(self, job: str) -> Job:
        return self._record(self._stored(job))

    def edit(self, job: str, *, if_revision: str | None = None, **changes: Any) -> Job:
        """Change `add`'s options; None resets one. A new schedule counts from now, and fires nothing."""
        return self._edit(job, changes, if_revision)

    def pause(self, job: str) -> Job:
        """Stop firing. Runs that are queued or running go on."""
        return self.edit(job, paused=True)

    def resume(self, job: str) -> Job:
        """Fire again from the next occurrence after now."""
        return self.edit(job, paused=False)

    def remove(self, job: str) -> None:
        """Remove a job and its history. A run under way finishes, and undelivered results still go out."""
        self._backend.store.jobs.remove(self._find(job).id)

    def _add(self, options: Mapping[str, Any], key: str | None = None, origin: Target | None = None) -> Job:
        """A repeat of a request with a `key` gives the job that the first one made."""
        now, jobs = self._now(), self._backend.store.jobs
        id = derive("job", key)[:12] if key else new_job_id()
        request = key and derive(json.dumps(options, sort_keys=True, default=str))
        notices: list[str] = []
        if not (key and jobs.get(id)):
            new, notices = self._draft(id, options, now, origin)
            jobs.add([replace(new, request=request)])
        stored = self._stored(id)
        if stored.request != request:
            raise ConflictError(
                "That idempotency key has made another job. Use a new key.", field="Idempotency-Key"
            )
        if (name := stored.record.name) and (others := set(jobs.named(name, limit=2)) - {id}):
            notices.append(
                f"{NAMESAKE} {name!r}, so commands will need their ids. "
                f"If this one replaces it: matins remove {min(others)}"
            )
        return self._record(stored).model_copy(update={"notices": notices})

    def _edit(self, job: str, changes: Mapping[str, Any], revision: str | None = None) -> Job:
        changes, id, definers = dict(changes), self._stored(job).id, []
        pausing = _paused(changes)

        def edited(old: Definition, now: int) -> Definition:
            definers.append(self._definer(now))
            return definers[-1].edited(old, changes)

        notices = self._rewrite(id, edited, pausing, revision)
        return self.job(id).model_copy(update={"notices": definers[-1].notices + notices})

    def _rewrite(
        self,
        id: str,
        define: Callable[[Definition, int], Definition],
        pausing: bool | None,
        revision: str | None,
    ) -> list[str]:
        """Returns what the caller should know of the job's new state."""
        # Compare-and-set: a beat or another editor may get in between, and then we read again.
        for _ in range(100):
            old, now = self._stored(id), self._now()
            if revision not in (None, old.revision):
                raise ConflictError(f"Job {id} has been changed since you read it. Read it again first.")
            change = plan_change(old, define(old.definition, now), pausing, now)
            if self._backend.store.jobs.update(old, change.job, change.gap, change.lifts_hold):
                if change.drops_reruns:
                    from matins.policy.conclude import drop_reruns

                    drop_reruns(self._backend, id, change.job.definition)
                return change.notices
        raise MatinsError(f"Job {id} keeps being changed by someone else. Try again.")

    def _preview(self, options: Mapping[str, Any], count: int) -> Preview:
        return preview(options, self._backend.settings.zone_or_utc(), self._now() // SECOND * SECOND, count)

    def _definer(self, now: int) -> Definer:
        return Definer(self._backend, now, lambda job: self._find(job).id)

    def _draft(
        self, id: str, options: Mapping[str, Any], now: int, origin: Target | None
    ) -> tuple[NewJob, list[str]]:
        if not isinstance(options, Mapping):
            raise InputError(
                "A job is a mapping of options, such as {'schedule': '@daily', 'command': 'date'}."
            )
        fields = dict(options)
        paused = _paused(fields)
        definer = self._definer(now)
        return new_job(id, definer.new(fields, origin), bool(paused), now), definer.notices


def new_job(id: str, job: Definition, paused: bool, now: int) -> NewJob:
    return NewJob(id, job, "paused" if paused else "scheduled", None if paused else next_due(id, job, now))


def _paused(options: dict[str, Any]) -> bool | None:
    paused = options.pop("paused", None)
    if paused is not None and not isinstance(paused, bool):
        raise InputError("paused: it should be true or false", field="paused")
    return paused
