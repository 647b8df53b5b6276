"""Adding, reading and changing jobs."""

from collections.abc import Iterable, Mapping
from typing import Any

from matins.client.base import ClientBase
from matins.client.job_builder import callers_origin
from matins.core.model.job import Job


class JobMethods(ClientBase):
    def add(self, /, schedule: str | None = None, **options: Any) -> Job:
        """Add a job. The options are `matins add`'s, spelled with underscores."""
        return self._writer.add({"schedule": schedule, **options}, origin=callers_origin())

    def add_many(self, jobs: Iterable[Mapping[str, Any]]) -> list[Job]:
        """Add jobs, each given as `add`'s arguments. If any is refused, none is stored."""
        return self._writer.add_many(jobs, callers_origin())

    def jobs(self) -> list[Job]:
        """Every job, oldest first. One that cannot be read is left out, and `status` names it."""
        return [self._lookup.record(stored) for stored in self._lookup.open().jobs.all()]

    def job(self, job: str) -> Job:
        return self._lookup.record(self._lookup.stored(job))

    def edit(self, /, job: str, *, if_revision: str | None = None, **changes: Any) -> Job:
        """Change `add`'s options; None resets one. A different schedule counts from now, and fires nothing."""
        return self._writer.change(job, changes, if_revision)

    def pause(self, job: str) -> Job:
        """Stop firing. Runs that are queued or running go on."""
        return self.edit(job, paused=True)

    def resume(self, job: str) -> Job:
        """Fire again from the next occurrence after now."""
        return self.edit(job, paused=False)

    def remove(self, job: str) -> None:
        """Remove a job and its history. A run under way finishes, and undelivered results still go out."""
        self._store.jobs.remove(self._lookup.job_id(job))
