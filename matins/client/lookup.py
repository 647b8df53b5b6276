"""Reaches the store, and finds the record that a caller means."""

import logging
import shlex
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from matins.client.arguments import reference
from matins.client.search import Search, When
from matins.core.errors import (
    EarlierReleaseError,
    InputError,
    MatinsError,
    NotFoundError,
    StoreUnavailableError,
    about_field,
)
from matins.core.model.base import did_you_mean, quoted
from matins.core.model.entry import inbox_of
from matins.core.model.job import ENQUEUE, Job
from matins.core.model.rule import Rule
from matins.core.model.run import Run
from matins.core.model.target import Target
from matins.core.model.values import DEFAULT_TENANT
from matins.core.settings.live import LiveSettings
from matins.delivery import notices
from matins.delivery.routing import LOCAL, Router
from matins.store import Store
from matins.store.job_records import StoredJob
from matins.store.jobs import ReadJobs

_T = TypeVar("_T")


class JobWithRule(NamedTuple):
    """For a surface that draws or describes a job's schedule."""

    job: Job
    rule: Rule


class Lookup:
    def __init__(self, store: Store, settings: LiveSettings, router: Router) -> None:
        self._store, self._settings, self._router = store, settings, router
        self.migration_wait = 45.0  # seconds: by default, a role that is told to stop is gone by then

    def now(self) -> int:
        """The store's time. Every method starts here: it starts the embedded store, and migrates an old one."""
        self._settings.refresh()
        return self.when_migratable(self._now)

    def open(self) -> Store:
        self.now()
        return self._store

    def when_migratable(self, call: Callable[[], _T]) -> _T:
        """Waits, for a while, until the roles of an earlier release have stopped."""
        deadline, said = time.monotonic() + self.migration_wait, ""
        while True:
            try:
                return call()
            except EarlierReleaseError as error:
                if time.monotonic() >= deadline:
                    raise
                if said != (said := str(error)):
                    logging.getLogger("matins").warning("%s Waiting for that.", said)
                time.sleep(0.2)

    def job_id(self, job: str) -> str:
        """Even of a job that cannot be read."""
        readable, unreadable = self._find(job)
        return readable[0].id if readable else unreadable[0].id

    def leader_id(self, job: str, tenant: str | None) -> str:
        """Of a job that one of this tenant's may follow, or read the answers of."""
        readable, unreadable = self._find(job, tenant or DEFAULT_TENANT)
        for each in readable:
            refuse_hidden(each)
            if each.definition.tenant != tenant:
                raise InputError(
                    f"Job {quoted(job)} is the tenant {each.definition.tenant or DEFAULT_TENANT}'s, and this one is "
                    f"{tenant or DEFAULT_TENANT}'s. A job can only follow or read its own tenant's jobs."
                )
        return readable[0].id if readable else unreadable[0].id

    def stored(self, job: str) -> StoredJob:
        readable, unreadable = self._find(job)
        if unreadable:
            raise MatinsError(unreadable_job(unreadable[0].id, unreadable[0].reason))
        return readable[0]

    def record(self, stored: StoredJob) -> Job:
        """The job's record, with what today's settings mean for its targets."""
        job = stored.definition
        typed = job.deliver + (job.failure_target or []) + (job.ask_target or [])
        problems = [] if typed == [LOCAL] else self._router.problems(self._router.route(typed, job.origin))
        for leader in sorted(job.leaders.keys() - self._store.jobs.existing(list(job.leaders))):
            problems.append(f"It runs after job {leader}, which has been removed. Change its --after.")
        if stored.backlog:
            problems.append(notices.backlog(stored.record, stored.backlog))
        if later := set(stored.needs) - job.features:
            problems.append(f"It needs {', '.join(sorted(later))}, so only a later Matins can run it.")
        return stored.record.model_copy(update={"problems": problems}) if problems else stored.record

    def with_rule(self, stored: StoredJob) -> JobWithRule:
        return JobWithRule(self.record(stored), stored.definition.rule)

    def history_id(self, job: str | None) -> str | None:
        """The id to look a job's history up under. A removed job's is found by id alone."""
        if job is None:
            self.open()
            return None
        try:
            return self.job_id(job)
        except NotFoundError:
            if next(self._store.runs.newest(reference(job) or "-", page=1), None):
                return reference(job)
            raise

    def run(self, run_id: str) -> Run:
        if found := self.open().runs.get((typed := reference(run_id)).lower()):
            return found
        if self.is_job(typed):
            raise NotFoundError(
                f"{quoted(typed)} is a job, and a run's id is needed. `matins runs {shlex.quote(typed)}` lists them."
            )
        raise NotFoundError(f"There is no run {quoted(typed)}. `matins runs` shows the ones that are kept.")

    def search(self, since: When | None, until: When | None, grep: str | None) -> Search | None:
        if not (since or until or grep):
            return None
        return Search(self._store, self.now(), self._settings.current.zone_or_utc(), since, until, grep)

    def is_job(self, typed: str) -> bool:
        return self._store.jobs.exists(typed.lower()) or bool(self._named(typed, DEFAULT_TENANT))

    def inbox(self, origin: str | None) -> Target | None:
        with about_field("origin"):
            return None if origin is None else inbox_of(self._router.origin(reference(origin)))

    def _now(self) -> int:
        embedded = self._store.embedded
        try:
            if embedded:
                embedded.check_socket_folder()
            return self._store.now()
        except StoreUnavailableError as error:
            if not embedded or isinstance(error, EarlierReleaseError):
                raise
        embedded.ensure()
        return self._store.now()

    def _named(self, name: str, tenant: str) -> list[str]:
        """That tenant's come first, so that no other can make a name ambiguous. TENANT/NAME names another's."""
        jobs, (other, _, rest) = self._store.jobs, name.partition("/")
        in_other = rest and self._store.tenant in (None, other)
        return jobs.named(name, tenant) or (in_other and jobs.named(rest, other)) or jobs.named(name)

    def _find(self, job: str, tenant: str = DEFAULT_TENANT) -> ReadJobs:
        """Exactly one job."""
        jobs, job = self.open().jobs, reference(job)
        found = jobs.read([job.lower()])
        found = found if any(found) else jobs.read(self._named(job, tenant) or jobs.hidden_named(job))
        choices = [
            f"{each.id}  {each.record.schedule}  {each.record.tenant or ''}".strip()
            for each in found.readable
        ]
        choices += [each.id for each in found.unreadable]
        if not choices:
            hint = did_you_mean(job, jobs.some_names()) or " `matins list` shows them all."
            raise NotFoundError(f"There is no job {quoted(job)}.{hint}")
        if len(choices) > 1:
            raise InputError(
                "\n  ".join([f"Several jobs are named {quoted(job)}. Use one of these ids:", *choices])
            )
        return found


def refuse_hidden(job: StoredJob) -> None:
    if job.definition.source == ENQUEUE:
        raise InputError(f"Job {job.id} only holds one-off calls, so it cannot be changed, run or followed.")


def unreadable_job(job_id: str, reason: str) -> str:
    return (
        f"Job {job_id} cannot be read, and does not fire: {reason}. Its record is untouched. "
        f"Upgrade Matins if a later version wrote it, or remove it with `matins remove {job_id}`."
    )
