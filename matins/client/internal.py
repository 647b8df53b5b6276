"""The client as Matins' own surfaces use it. What it adds to `Matins` is not public."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from matins.client import Matins
from matins.client.access import Access
from matins.client.answers import Answers
from matins.client.arguments import Tags, reference
from matins.client.lookup import JobWithRule
from matins.client.pages import Pages
from matins.client.runs import rest_of_last_day
from matins.client.steps import request_retry
from matins.core.errors import MatinsError, NotFoundError
from matins.core.model.base import quoted
from matins.core.model.file import File
from matins.core.model.job import Job, owner_for_agent
from matins.core.model.run import Output, Run
from matins.core.model.secrets import mask_text
from matins.core.model.silence import why_silent
from matins.core.model.time import SECOND
from matins.core.schedule.timing import Preview, preview
from matins.core.settings import Settings
from matins.core.settings.live import LiveSettings
from matins.delivery.routing import LOCAL
from matins.runs.pings import Ping, receive_ping
from matins.services import Services
from matins.store.embedded import EmbeddedStore
from matins.store.job_records import StoredJob

if TYPE_CHECKING:
    from matins.client.importers.importing import Import
    from matins.client.jobfiles.apply import ApplyPlan
    from matins.client.jobfiles.export import Export


__all__ = ["Client", "Ping", "Removal", "stop_embedded_store"]


class Removal(NamedTuple):
    id: str
    job: Job | None  # None if it could not be read
    made: list[Job]  # by its agent
    unfinished: list[Run]


class Client(Matins):
    def __init__(self, services: Services | None = None) -> None:
        self._wire(services or Services.open())

    def within(self, tenant: str | None) -> "Client":
        """A client to which no other tenant's records exist. With no tenant, this one."""
        return self._within(tenant)

    def _wire(self, services: Services, do_the_work: Callable[[], None] | None = None) -> None:
        super()._wire(services, do_the_work)
        self.tenant = self._store.tenant
        self.router = services.router
        self.adapters = services.adapters
        self.webhook_secret = services.webhook_secret
        self.lookup, self.writer, self.monitor = self._lookup, self._writer, self._monitor
        self.pages: Pages = Pages(self._store, self._lookup)
        self.answers = Answers(self._store, self._lookup)
        self.access = Access(self._store.access, self.settings, self._lookup)

    @classmethod
    def with_settings(cls, settings: Settings) -> "Client":
        return cls(Services.open(LiveSettings(settings)))

    @property
    def settings(self) -> Settings:
        return self._settings.current

    @property
    def store_url(self) -> str:
        return mask_text(self._store.url)

    def now(self) -> int:
        return self._lookup.now()

    def start_store(self) -> None:
        """Start the embedded store, if that is the one in use and it is not running."""
        self._store.start()

    def store_has_stopped(self) -> bool:
        """Only the embedded store can be said to have."""
        return self._store.embedded is not None and not self._store.embedded.listening()

    def wait_for_store(self) -> bool:
        """As a role does. False if the process is told to stop first."""
        from matins.store.outage import wait_for_store

        return wait_for_store(self._store)

    def note_web_address(self, url: str) -> None:
        """Waits until the store has it."""
        from matins.core import lifecycle
        from matins.store.outage import outage

        with suppress(MatinsError):
            outage.retry_while_unavailable(
                partial(self._store.fleet.set_web_address, url), lifecycle.stopping
            )

    def never_wait_for_migration(self) -> None:
        """For a server, whose callers are better told at once."""
        self._lookup.migration_wait = 0

    def job_with_rule(self, job: str) -> JobWithRule:
        return self._lookup.with_rule(self._lookup.stored(job))

    def find_job(self, job_id: str) -> Job | None:
        stored = self._store.jobs.get(job_id)
        return stored.record if stored else None

    def jobs_asking(self, jobs: Sequence[Job]) -> set[str]:
        return self._store.questions.jobs_asking([job.id for job in jobs])

    def waiting_ahead(self, job_id: str) -> Run | None:
        return self._store.runs.waiting_ahead(job_id)

    def job_names(self) -> list[str]:
        """Some of them, folded. This starts no store."""
        return self._store.jobs.some_names()

    def history_id(self, job: str | None) -> str | None:
        return self._lookup.history_id(job)

    def preview(self, options: Mapping[str, Any], count: int) -> Preview:
        return preview(options, self.settings.zone_or_utc(), self.now() // SECOND * SECOND, count)

    def remove_and_report(self, job: str) -> Removal:
        id, jobs = self._lookup.job_id(job), self._store.jobs
        record = self.find_job(id)
        made = [each.record for each in jobs.get_many(jobs.owned_by(owner_for_agent(id)))]
        jobs.remove(id, record.name if record else None)
        return Removal(id, record, made, [run for run in self._store.runs.newest(id) if not run.finished])

    def to_remove(self, jobs: Sequence[str], tag: Tags, tenant: str | None, all: bool) -> list[StoredJob]:
        return self._to_remove(jobs, tag, tenant, all)

    def remove_selected(self, jobs: list[StoredJob]) -> list[Job]:
        """Exactly those that a person has been asked about."""
        return self._remove_each(jobs)

    def receive_ping(self, secret: str, ping: Ping | None) -> None:
        """With no `ping`, it only checks the secret."""
        job_id = self._lookup.open().pings.job_id(secret.lower())
        stored = self._store.jobs.get(job_id) if job_id else None
        if not (stored and stored.definition.expect_ping):
            raise NotFoundError("No job has that ping URL. `matins ping-url JOB` prints a job's.")
        if ping:
            receive_ping(self._store, self._finisher, self._settings.masker, stored.id, ping)

    def why_silent(self, run: Run) -> str:
        if run.unchanged:
            return "its output was the same as the last time."
        stored = next(iter(self._store.jobs.get_many([run.job_id])), None)
        return why_silent(self.output(run.id).output, stored.definition.action if stored else "")

    def who_hears(self, job: Job) -> list[str]:
        """Where the notices of a job that has no target go."""
        if job.deliver != [LOCAL] or job.failure_target:
            return []
        routing = self._router.route(self.settings.delivery.failure_target or ["home"])
        if routing.targets:
            return [f"If it fails, you are told at {', '.join(each.label for each in routing.targets)}."]
        return [
            "If it fails, the notice waits in `matins inbox`. To be sent it, give --failure-target."
        ] * bool(routing.nowhere)

    def retry_with_key(self, run_id: str, from_step: str | None, key: str | None) -> Run:
        return request_retry(self._lookup, run_id, from_step, key)

    def file(self, run_id: str, name: str) -> File:
        return self._file(run_id, name)

    def check_file_link(self, run_id: str, code: str, name: str) -> None:
        from matins.delivery.attachments import check_link

        check_link(self._lookup.open(), run_id, code, name)

    def followers(self, job_id: str) -> list[Job]:
        return [each.record for each in self._store.jobs.get_many(self._store.jobs.followers(job_id))]

    def backfill_notices(self, job: str, end: str) -> list[str]:
        return rest_of_last_day(self._lookup.stored(job).definition, end, self.now())

    def run_or_latest(self, run_or_job: str) -> Run:
        """For a job, its latest run that a worker has taken."""
        runs, typed = self._lookup.open().runs, reference(run_or_job)
        if runs.get(typed.lower()) or not self._lookup.is_job(typed):
            return self.get_run(typed)
        if latest := next(
            (run for run in runs.newest(self._lookup.job_id(typed), 20) if run.attempt or run.pinged), None
        ):
            return latest
        pinged = (job := self.find_job(typed)) and job.expect_ping
        hint = "No ping has come." if pinged else f"To run it: matins run {shlex.quote(typed)} --wait"
        raise NotFoundError(f"Job {quoted(typed)} has not run yet. {hint}")

    def watch(self, run_id: str, timeout: float | None = None) -> Iterator[Run]:
        return self._watch(run_id, timeout)

    def watch_output(self, run_id: str) -> Iterator[tuple[Run, Output | None]]:
        """The run at each look, with what it has printed since the last."""
        return self._watch_output(run_id)

    def apply(
        self,
        source: Path | str,
        *,
        interpreter: str | None = None,
        prune: bool = False,
        dry_run: bool = False,
    ) -> "ApplyPlan":
        """`source` is a job file, or the name of a module."""
        from matins.client.jobfiles.apply import ApplyPlan, apply
        from matins.client.jobfiles.document import read_document
        from matins.client.jobfiles.module import read_module

        document = (
            read_document(source)
            if isinstance(source, Path)
            else read_module(source, interpreter, self.settings.timezone)
        )
        plan = partial(ApplyPlan, self._lookup, self._writer, self.pages, document, prune=prune)
        return plan() if dry_run else apply(plan)

    def export(self, jobs: Sequence[str] = (), tag: Tags = None, tenant: str | None = None) -> "Export":
        from matins.client.jobfiles.export import Export

        store = self._lookup.open()
        only = (
            {job.id for job in self._selected(jobs or (), tag, tenant, False)}
            if jobs or tag or tenant
            else None
        )
        return Export(list(store.jobs.all()), store.fleet.counts().jobs, only)

    def importer(self, source: str) -> "Import":
        from matins.client.importers.importing import Import

        return Import(self._lookup, self._writer, self.router, self.settings.agent, source)


def stop_embedded_store(home: Path) -> bool:
    """False if it was not running. No settings are read."""
    return EmbeddedStore(home).stop()
