"""What the client's methods share: reaching the store, and finding a job."""

from collections.abc import Iterable
from itertools import islice
from typing import Self, TypeVar, get_args

from matins.backend import Backend
from matins.errors import InputError, MatinsError, NotFoundError, StoreUnavailableError
from matins.model.base import did_you_mean, quoted, well_formed
from matins.model.job import Job
from matins.results.routing import LOCAL
from matins.store import Store
from matins.store.job_records import StoredJob, UnreadableJob

_T = TypeVar("_T")


class ClientBase:
    def __init__(self) -> None:
        self._backend = Backend.load()

    @classmethod
    def _using(cls, backend: Backend) -> Self:
        client = cls.__new__(cls)
        client._backend = backend
        return client

    def close(self) -> None:
        """Close the connections. The embedded store keeps running."""
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _now(self) -> int:
        """The store's time. Every method starts here: it starts the embedded store, and checks the format."""
        self._backend.refresh()
        embedded = self._backend.embedded
        try:
            if embedded:
                embedded.check_socket_folder()
            return self._backend.store.now()
        except StoreUnavailableError:
            if not embedded:
                raise
        embedded.ensure()
        return self._backend.store.now()

    def _open(self) -> Store:
        self._now()
        return self._backend.store

    def _find(self, job: str) -> StoredJob | UnreadableJob:
        jobs, job = self._open().jobs, reference(job)
        if found := jobs.get(job.lower()):
            return found
        named = jobs.get_many(jobs.named(job))
        if not named:
            hint = did_you_mean(job, jobs.some_names()) or " `matins list` shows them all."
            raise NotFoundError(f"There is no job {quoted(job)}.{hint}")
        if len(named) > 1:
            choices = [
                f"{each.id}  {each.record.schedule}" if isinstance(each, StoredJob) else each.id
                for each in named
            ]
            raise InputError(
                "\n  ".join([f"Several jobs are named {quoted(job)}. Use one of these ids:", *choices])
            )
        return named[0]

    def _stored(self, job: str) -> StoredJob:
        found = self._find(job)
        if isinstance(found, UnreadableJob):
            raise MatinsError(unreadable(found.id, found.reason))
        return found

    def _record(self, stored: StoredJob) -> Job:
        """The job's record, with what today's settings mean for its targets."""
        job, router = stored.definition, self._backend.router
        typed = job.deliver + (job.failure_target or [])
        problems = [] if typed == [LOCAL] else router.problems(router.route(typed, job.origin))
        if job.after and not self._backend.store.jobs.get(job.after):
            problems.append(f"It runs after job {job.after}, which has been removed. Change its --after.")
        return stored.record.model_copy(update={"problems": problems}) if problems else stored.record

    def _history_id(self, job: str | None) -> str | None:
        """The id to look a job's history up under. A removed job's is found by id alone."""
        if job is None:
            self._open()
            return None
        try:
            return self._find(job).id
        except NotFoundError:
            if next(self._backend.store.runs.newest(reference(job) or "-", page=1), None):
                return reference(job)
            raise


def unreadable(job_id: str, reason: str) -> str:
    return (
        f"Job {job_id} cannot be read, and does not fire: {reason}. Its record is untouched. "
        f"Upgrade Matins if a later version wrote it, or remove it with `matins remove {job_id}`."
    )


def reference(value: object) -> str:
    """An id or a name as it was given, or a record's id."""
    text = getattr(value, "id", value)
    if not isinstance(text, str):
        raise InputError(f"Expected an id or a name as text, not {type(value).__name__}.")
    return well_formed(text).strip()


def check_state(state: str | None, kind: object) -> None:
    if state is not None and state not in get_args(kind):
        raise InputError(f"{quoted(state)} is not a state. Choose from: {', '.join(get_args(kind))}.")


def first(records: Iterable[_T], limit: int | None) -> list[_T]:
    if limit is not None and limit < 1:
        raise InputError("The limit should be 1 or more.")
    return list(islice(records, limit and min(limit, 2**31)))
