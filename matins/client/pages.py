"""The client's lists, a page at a time, for the surfaces that cannot wait for a whole one."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Generic, Literal, TypeVar

from matins.client.arguments import Tags, reference, tags_in
from matins.client.audit import audited_id
from matins.client.deliveries import letter
from matins.client.incidents import open_incidents
from matins.client.lookup import JobWithRule, Lookup
from matins.client.search import Search, When, moment_meant
from matins.core.errors import NotFoundError
from matins.core.model.audit import AuditRecord
from matins.core.model.base import quoted
from matins.core.model.entry import Entry, EntryState, Letter
from matins.core.model.incident import Incident
from matins.core.model.job import Job, JobState
from matins.core.model.question import Question, QuestionState
from matins.core.model.run import Run, RunFilter, Trigger
from matins.core.model.stats import Stats
from matins.store import Store
from matins.store.job_records import StoredJob
from matins.store.pages import JobFilter, PageRequest, RunSummary
from matins.store.repository import PAGE

__all__ = ["PAGE", "JobsIn", "Page", "PageRequest", "Pages", "RunSummary", "StoredJob", "everything"]

JobsIn = Literal[JobState, "failing"]  # with an open incident

_T = TypeVar("_T")
_EVENTS = {"ok": "success", "done": "end", "failed": "failure"}
_PAGES_SEARCHED = 60
_LONGEST_CHAIN = 40  # jobs
_CLOSED = "closed-"  # in front of a cursor that is past the open incidents


@dataclass(frozen=True, slots=True)
class Page(Generic[_T]):
    """With a filter a page can be short, or empty, and still have a cursor."""

    items: list[_T]
    cursor: str | None = None


def everything(read: Callable[[PageRequest], Page[_T]], size: int = PAGE) -> Iterator[_T]:
    page = read(PageRequest(size))
    yield from page.items
    while page.cursor:
        page = read(PageRequest(size, page.cursor))
        yield from page.items


class Pages:
    def __init__(self, store: Store, lookup: Lookup) -> None:
        self._store, self._lookup = store, lookup

    def jobs(
        self,
        window: PageRequest,
        state: JobsIn | None = None,
        search: str = "",
        tag: Tags = None,
        priority: str | None = None,
    ) -> Page[Job]:
        """`search` is an id, or any part of a job's label."""
        page = self._stored_jobs(window, JobFilter(state, tags_in(tag), reference(search), priority))
        return Page(list(map(self._lookup.record, page.items)), page.cursor)

    def count_jobs(
        self, state: JobsIn | None = None, search: str = "", tag: Tags = None, priority: str | None = None
    ) -> int | None:
        """None if that would take a search of very many."""
        only = JobFilter(state, tags_in(tag), reference(search), priority)
        exact = self._by_id(only)
        return self._store.pages.count_jobs(only) if exact is None else len(exact)

    def labels(self, job_ids: Iterable[str]) -> dict[str, str]:
        """By id, of those that exist."""
        return {job.id: job.record.label for job in self._store.jobs.get_many(list(set(job_ids)))}

    def failing(self, job_ids: list[str]) -> set[str]:
        """Those of them with an open incident."""
        return {each.job_id for each in self._store.incidents.open_of(job_ids)}

    def audit(
        self, window: PageRequest, job: str | None = None, action: str | None = None
    ) -> Page[AuditRecord]:
        ids, cursor = self._lookup.open().pages.audit(window, audited_id(self._lookup, job), action)
        return Page(self._store.audit.get_many(ids), cursor)

    def stored_jobs(self, window: PageRequest, state: JobState | None = None) -> Page[StoredJob]:
        """With their secrets, for a surface that shows a few fields of very many jobs."""
        return self._stored_jobs(window, JobFilter(state))

    def busiest_jobs(self, first: list[str], until: int, count: int) -> list[JobWithRule]:
        """The jobs in `first`, then those that have just run or fire by `until`, then the oldest."""
        pages, window = self._store.pages, PageRequest(count)
        ran = [run.job_id for run in self.runs(window).items]
        ids = [*first, *ran[: count // 2], *pages.due_jobs(until, count), *ran, *pages.jobs(window).ids]
        found = self._store.jobs.get_many(list(dict.fromkeys(ids))[:count])
        return [JobWithRule(each.record, each.definition.rule) for each in found]

    def job_ids(self, source: str) -> Iterator[str]:
        return everything(lambda window: Page(*self._store.pages.jobs(window, source=source)))

    def run_summaries(self, job_ids: list[str], limit: int) -> dict[str, list[RunSummary]]:
        """Each job's latest runs, oldest first."""
        return self._store.pages.run_summaries(job_ids, limit)

    def longest_waiting(self, window: PageRequest) -> list[Entry]:
        return self._store.entries.get_many(self._store.pages.open_entries(window).ids)

    def runs(
        self,
        window: PageRequest,
        job: str | None = None,
        state: RunFilter | None = None,
        trigger: Trigger | None = None,
        search: Search | None = None,
        tag: Tags = None,
        pages_searched: int = _PAGES_SEARCHED,
    ) -> Page[Run]:
        job_id, cursor, found = self._lookup.history_id(job), window.cursor, list[Run]()
        span = search.span if search else (None, None)
        for _ in range(pages_searched if search else 1):
            rest = PageRequest(window.limit - len(found), cursor)
            ids, cursor = self._store.pages.runs(rest, job_id, state, trigger, tags_in(tag), span)
            found += (run for run in self._store.runs.get_many(ids) if not search or search.matches(run))
            # After a short page the store has looked far already.
            if len(found) == window.limit or not cursor or len(ids) < rest.limit:
                break
        return Page(found, cursor)

    def stats(self, window: PageRequest, since: When, tag: Tags = None) -> Page[Stats]:
        """Of each job, oldest first."""
        start = moment_meant(since, self._lookup.now(), "UTC", "since")
        jobs = self._stored_jobs(window, JobFilter(tags=tags_in(tag)))
        return Page(self._store.stats.of(jobs.items, start), jobs.cursor)

    def total_stats(self, since: When) -> Stats:
        """Of all jobs together, the removed ones too."""
        return self._store.stats.total(moment_meant(since, self._lookup.now(), "UTC", "since"))

    def following(self, job: Job) -> str | None:
        """In words, when it runs after other jobs."""
        if not job.leaders:
            return None
        names = self.labels(job.leaders)
        events = {id: f"{_EVENTS[outcome]} of {names.get(id) or id}" for id, outcome in job.leaders.items()}
        alone = [f"each {events.pop(id)}" for id in job.after_failure]
        together = " and ".join(f"{'the' if len(events) > 1 else 'each'} {each}" for each in events.values())
        return "After " + ", or ".join(filter(None, [together, *alone]))

    def chain(self, job: Job) -> list[list[Job]]:
        """The jobs that lead to this one or follow from it, in stages. Empty if there are none."""
        jobs, found = self._store.jobs, {job.id: job}
        for upwards in (True, False):
            edge = [job]
            while edge and len(found) < _LONGEST_CHAIN:
                ids = [
                    id
                    for each in edge
                    for id in (each.leaders if upwards else jobs.followers(each.id))
                    if id not in found
                ]
                edge = [
                    each.record
                    for each in jobs.get_many(list(dict.fromkeys(ids))[: _LONGEST_CHAIN - len(found)])
                ]
                found |= {each.id: each for each in edge}
        # Other jobs that a follower waits for.
        others = {id for each in found.values() for id in each.leaders} - found.keys()
        found |= {each.id: each.record for each in jobs.get_many(sorted(others)[:_LONGEST_CHAIN])}
        order, stages = TopologicalSorter({id: each.leaders.keys() & found for id, each in found.items()}), []
        order.prepare()
        while ready := order.get_ready():
            stages.append([found[id] for id in ready])
            order.done(*ready)
        return stages if len(found) > 1 else []

    def deliveries(
        self, window: PageRequest, job: str | None = None, state: EntryState | None = None
    ) -> Page[Entry]:
        job_id = self._lookup.history_id(job)
        ids, cursor = self._store.pages.entries(window, job_id, state)
        return Page(self._store.entries.get_many(ids), cursor)

    def latest_runs(self, job_ids: list[str]) -> dict[str, Run]:
        """By job, for those that have one."""
        pages = (
            self._store.pages.run_summaries(job_ids[start : start + PAGE], 1)
            for start in range(0, len(job_ids), PAGE)
        )
        ids = ([run.id for runs in page.values() for run in runs] for page in pages)
        return {run.job_id: run for page in ids for run in self._store.runs.get_many(page)}

    def deliveries_of(self, run_id: str) -> list[Entry]:
        run = self._lookup.run(run_id)
        return self._store.entries.get_many(self._store.pages.entries_of_run(run.id))

    def delivery(self, entry_id: str) -> Entry:
        if found := self._lookup.open().entries.get_many([reference(entry_id).lower()]):
            return found[0]
        raise NotFoundError(f"There is no entry {quoted(entry_id)}.")

    def incidents(self, window: PageRequest, job: str | None = None) -> Page[Incident]:
        """The limit counts jobs, and a job can have several."""
        if job is not None:
            return Page(open_incidents(self._lookup, job))
        ids, cursor = self._lookup.open().pages.failing_jobs(window)
        return Page(self._store.incidents.open_of(ids), cursor)

    def closed_incidents(self, window: PageRequest, job: str | None = None) -> Page[Incident]:
        job_id = None if job is None else self._lookup.job_id(job)
        names, cursor = self._lookup.open().pages.closed_incidents(window, job_id)
        return Page(self._store.incidents.closed_by_name(names), cursor)

    def all_incidents(self, window: PageRequest, job: str | None = None) -> Page[Incident]:
        """The open ones, and then the closed."""
        opened: Page[Incident] = Page([])
        if not (window.cursor or "").startswith(_CLOSED):
            opened = self.incidents(window, job)
            if opened.cursor or len(opened.items) >= window.limit:
                return Page(opened.items, opened.cursor or _CLOSED)
        after = window.cursor[len(_CLOSED) :] if window.cursor and window.cursor.startswith(_CLOSED) else None
        closed = self.closed_incidents(PageRequest(window.limit - len(opened.items), after), job)
        return Page(opened.items + closed.items, closed.cursor and _CLOSED + closed.cursor)

    def questions(
        self, window: PageRequest, job: str | None = None, state: QuestionState | None = None
    ) -> Page[Question]:
        ids, cursor = self._store.pages.questions(window, self._lookup.history_id(job), state)
        return Page(self._store.questions.get_many(ids), cursor)

    def inbox(self, window: PageRequest, origin: str | None = None) -> Page[Letter]:
        ids, cursor = self._lookup.open().pages.inbox(window, self._lookup.inbox(origin))
        return Page([letter(*each) for each in self._store.entries.messages(ids)], cursor)

    def _stored_jobs(self, window: PageRequest, only: JobFilter) -> Page[StoredJob]:
        if (exact := self._by_id(only)) is not None:
            return Page(exact)
        ids, cursor = self._store.pages.jobs(window, only)
        found = self._store.jobs.get_many(ids)  # a search of very many looks only at names
        return Page([each for each in found if only.priority in (None, each.definition.priority)], cursor)

    def _by_id(self, only: JobFilter) -> list[StoredJob] | None:
        """None unless the text is a job's id."""
        store = self._lookup.open()
        if not (only.text and (found := store.jobs.get(only.text.lower()))):
            return None
        in_state = (
            store.incidents.open_of([found.id])
            if only.state == "failing"
            else only.state in (None, found.record.state)
        )
        job = found.definition
        is_wanted = set(only.tags) <= set(job.tags) and only.priority in (None, job.priority)
        return [found] if in_state and is_wanted else []
