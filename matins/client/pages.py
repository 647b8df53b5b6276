"""The client's lists, a page at a time, for the surfaces that cannot wait for a whole one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from matins.client import Matins
from matins.client.base import reference
from matins.client.deliveries import letter
from matins.errors import NotFoundError
from matins.model.base import quoted
from matins.model.entry import Entry, EntryState, Letter
from matins.model.incident import Incident
from matins.model.job import Job, JobState
from matins.model.run import Run, RunState, Trigger
from matins.store.job_records import StoredJob
from matins.store.pages import Window
from matins.store.part import PAGE

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Page(Generic[_T]):
    """With a filter a page can be short, or empty, and still have a cursor."""

    items: list[_T]
    cursor: str | None = None


def everything(read: Callable[[Window], Page[_T]], size: int = PAGE) -> Iterator[_T]:
    page = read(Window(size))
    yield from page.items
    while page.cursor:
        page = read(Window(size, page.cursor))
        yield from page.items


class Pages:
    def __init__(self, client: Matins) -> None:
        self._client, self._store = client, client._backend.store

    def jobs(self, window: Window, state: JobState | None = None, search: str = "") -> Page[Job]:
        page = self.stored_jobs(window, state, search)
        return Page([self._client._record(stored) for stored in page.items], page.cursor)

    def stored_jobs(
        self, window: Window, state: JobState | None = None, search: str = "", source: str | None = None
    ) -> Page[StoredJob]:
        """`search` is an id, or any part of a name."""
        pages, search = self._client._open().pages, reference(search)
        if search and isinstance(exact := self._store.jobs.get(search.lower()), StoredJob):
            return Page([exact] if state in (None, exact.record.state) else [])
        ids, cursor = (
            pages.jobs_named_like(search, window, state)
            if search
            else pages.jobs(window, state=state, source=source)
        )
        return Page([each for each in self._store.jobs.get_many(ids) if isinstance(each, StoredJob)], cursor)

    def job_ids(self, source: str) -> Iterator[str]:
        return everything(lambda window: Page(*self._store.pages.jobs(window, source=source)))

    def runs(
        self,
        window: Window,
        job: str | None = None,
        state: RunState | None = None,
        trigger: Trigger | None = None,
    ) -> Page[Run]:
        job_id = self._client._history_id(job)
        ids, cursor = self._store.pages.runs(window, job_id, state=state, trigger=trigger)
        return Page(self._store.runs.get_many(ids), cursor)

    def deliveries(
        self, window: Window, job: str | None = None, state: EntryState | None = None
    ) -> Page[Entry]:
        job_id = self._client._history_id(job)
        ids, cursor = self._store.pages.entries(window, job_id, state)
        return Page(self._store.entries.get_many(ids), cursor)

    def latest_runs(self, job_ids: list[str]) -> dict[str, Run]:
        """By job, for those that have one."""
        pages = (
            self._store.pages.outlines(job_ids[start : start + PAGE], 1)
            for start in range(0, len(job_ids), PAGE)
        )
        ids = ([run.id for runs in page.values() for run in runs] for page in pages)
        return {run.job_id: run for page in ids for run in self._store.runs.get_many(page)}

    def deliveries_of(self, run_id: str) -> list[Entry]:
        run = self._client.get_run(run_id)
        return self._store.entries.get_many(self._store.pages.entries_of_run(run.id))

    def delivery(self, entry_id: str) -> Entry:
        if found := self._client._open().entries.get_many([reference(entry_id).lower()]):
            return found[0]
        raise NotFoundError(f"There is no entry {quoted(entry_id)}.")

    def incidents(self, window: Window, job: str | None = None) -> Page[Incident]:
        """The limit counts jobs, and a job can have several."""
        if job is not None:
            return Page(self._client.incidents(job))
        ids, cursor = self._client._open().pages.failing_jobs(window)
        return Page(self._store.incidents.open_of(ids), cursor)

    def inbox(self, window: Window, origin: str | None = None) -> Page[Letter]:
        ids, cursor = self._client._open().pages.inbox(window, self._client._inbox_of(origin))
        return Page([letter(*each) for each in self._store.entries.messages(ids)], cursor)
