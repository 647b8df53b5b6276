"""Adding, reading and changing jobs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from matins.client.arguments import Tags, tags_in
from matins.client.base import ClientBase
from matins.client.job_builder import callers_origin
from matins.client.search import When, moment_ahead
from matins.client.selection import matching, selected
from matins.core.model.job import Job
from matins.store.job_records import StoredJob


class JobMethods(ClientBase):
    def add(self, /, schedule: str | None = None, **options: Any) -> Job:
        """Add a job. The options are `matins add`'s, spelled with underscores."""
        return self._writer.add({"schedule": schedule, **options}, origin=callers_origin())

    def add_many(self, jobs: Iterable[Mapping[str, Any]]) -> list[Job]:
        """Add jobs, each given as `add`'s arguments. If any is refused, none is stored."""
        return self._writer.add_many(jobs, callers_origin())

    def jobs(self, *, tag: Tags = None, tenant: str | None = None) -> list[Job]:
        """Oldest first. One that cannot be read is left out, and `status` names it."""
        return list(map(self._lookup.record, matching(self._lookup_within(tenant), tags_in(tag))))

    def job(self, job: str) -> Job:
        return self._lookup.record(self._lookup.stored(job))

    def edit(self, /, job: str, *, if_revision: str | None = None, **changes: Any) -> Job:
        """Change `add`'s options; None resets one. A different schedule counts from now, and fires nothing."""
        return self._writer.change(job, changes, if_revision)

    def clone(self, job: str, name: str, *, tenant: str | None = None) -> Job:
        """A paused copy, with none of the job's history. By default it is in the same tenant."""
        return self._writer.clone(job, name, tenant)

    def pause(self, job: str, *, until: When | None = None) -> Job:
        """Stop firing, for good or `until` a time or a span from now. Runs that are queued or running go on."""
        return self._writer.change(job, {"paused": True}, until=until)

    def resume(self, job: str) -> Job:
        """Fire again from the next occurrence after now."""
        return self.edit(job, paused=False)

    def remove(self, job: str) -> None:
        """Remove a job and its history. A run under way finishes, and undelivered results still go out."""
        stored = self._store.jobs.get(id := self._lookup.job_id(job))
        self._store.jobs.remove(id, stored.record.name if stored else None)

    def pause_many(
        self,
        jobs: Sequence[str] = (),
        *,
        tag: Tags = None,
        tenant: str | None = None,
        all: bool = False,
        until: When | None = None,
    ) -> list[Job]:
        """Pause the jobs that are named, or those that have each tag, or a tenant's, or all."""
        found = self._selected(jobs, tag, tenant, all)
        for zone in {job.definition.timezone for job in found} if until is not None else ():
            moment_ahead(until or "", self._lookup.now(), zone, "until")  # refused before any job is paused
        return self._writer.set_paused(found, True, until)

    def resume_many(
        self, jobs: Sequence[str] = (), *, tag: Tags = None, tenant: str | None = None, all: bool = False
    ) -> list[Job]:
        """They are chosen as for `pause_many`."""
        return self._writer.set_paused(self._selected(jobs, tag, tenant, all), False)

    def remove_many(
        self, jobs: Sequence[str] = (), *, tag: Tags = None, tenant: str | None = None, all: bool = False
    ) -> list[Job]:
        """They are chosen as for `pause_many`. Returns them as they were. A tenant, or all, takes one-off calls too."""
        return self._remove_each(self._to_remove(jobs, tag, tenant, all))

    def _to_remove(self, jobs: Sequence[str], tag: Tags, tenant: str | None, all: bool) -> list[StoredJob]:
        found, store = self._selected(jobs, tag, tenant, all), self._lookup_within(tenant).open()
        return found if jobs or tag else found + store.jobs.hidden()

    def _remove_each(self, jobs: list[StoredJob]) -> list[Job]:
        for job in jobs:
            self._store.jobs.remove(job.id, job.record.name)
        return [job.record for job in jobs]

    def _selected(self, jobs: Sequence[str], tag: Tags, tenant: str | None, all: bool) -> list[StoredJob]:
        return selected(self._lookup_within(tenant), jobs, tags_in(tag), filtered=tenant is not None, all=all)
