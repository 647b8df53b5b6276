"""Lists, a page at a time. What a page costs does not grow with what is stored."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

from matins.core.errors import InputError
from matins.core.model.entry import EntryState, inbox_lane
from matins.core.model.run import FAILED
from matins.core.model.target import Target
from matins.core.model.values import DEFAULT_TENANT
from matins.store.jobs import id_in
from matins.store.repository import PAGE, Repository, text

Span = tuple[int | None, int | None]  # the first instant and the last

_REACH = 2000  # records that one script looks at
_TRIES = 4  # scripts for one page; a filter that has found too few by then gives a short page


@dataclass(frozen=True, slots=True)
class PageRequest:
    limit: int = 50
    cursor: str | None = None


class Ids(NamedTuple):
    ids: list[str]
    cursor: str | None  # for the next page; None at the end


def each_page(read: Callable[[PageRequest], Ids], size: int = PAGE) -> Iterator[list[str]]:
    ids, cursor = read(PageRequest(size))
    yield ids
    while cursor:
        ids, cursor = read(PageRequest(size, cursor))
        yield ids


class RunSummary(NamedTuple):
    id: str
    state: str
    at: int


@dataclass(frozen=True, slots=True)
class JobFilter:
    state: str | None = None  # a job's state, or "failing"
    tags: Sequence[str] = ()  # it has them all
    text: str = ""  # a part of its name, or of what a job with no name does
    priority: str | None = None


class Pages(Repository):
    def jobs(self, window: PageRequest, only: JobFilter | None = None, **wanted: str | None) -> Ids:
        """Oldest first; but those that are failing by since when, and a search of very many in no set order."""
        only = only or JobFilter()
        size, index, among = self._job_indexes(only)
        if only.text and ("." in window.cursor if window.cursor else size > _REACH):
            return self._jobs_named_like(only.text, window, [index, *among])
        part = only.text.casefold() or None
        wanted["priority"] = "" if only.priority == "normal" else only.priority
        return self._page(index, self._keys.job, wanted, window, newest_first=False, among=among, part=part)

    def count_jobs(self, only: JobFilter) -> int | None:
        """None if that would take a search of very many."""
        size, index, among = self._job_indexes(only)
        if only.text or only.priority or self._scripts.tenant == DEFAULT_TENANT:
            return len(self.jobs(PageRequest(_REACH), only).ids) if size <= _REACH else None
        with self._redis() as redis:
            return int(redis.zintercard(len(among) + 1, [index, *among])) if among else size

    def _job_indexes(self, only: JobFilter) -> tuple[int, str, list[str]]:
        """Of those that a job must be in: the size of the one to walk, that one, and the others."""
        keys, is_failing = self._keys, only.state == "failing"
        own = keys.jobs_in + only.state if only.state and not is_failing else keys.jobs
        indexes = [*[keys.failing] * is_failing, own, *(keys.tagged + tag for tag in only.tags)]
        sizes = self._call("reads/counts", sorted=indexes)
        walked = 0 if is_failing else sizes.index(min(sizes))  # the rest are in one order, and share cursors
        return sizes[walked], indexes.pop(walked), indexes

    def _jobs_named_like(self, part: str, window: PageRequest, among: list[str]) -> Ids:
        """A scan of the names, which Redis matches far faster than a script could. The cursor is `SCAN.ID`."""
        pattern = "*" + re.sub(r"([\\*?\[\]])", r"\\\1", part.casefold()) + "*\n*"
        position, _, last = (window.cursor or "0").partition(".")
        scan = _number(position)
        found: list[str] = []
        for _ in range(30):
            with self._redis() as redis:
                following, rows = redis.zscan(self._keys.names, scan, pattern.encode(errors="replace"), 5000)
                ids = sorted(id for member, _ in rows if (id := id_in(member)) > last)
                for index in set(among) - {self._scripts.all_keys.jobs}:
                    ids = list(compress(ids, redis.zmscore(index, ids))) if ids else []
            ids, room = self._ours(ids, str), window.limit - len(found)
            found += ids[:room]
            scan, last = (scan, found[-1]) if len(ids) > room else (following, "")
            if len(found) == window.limit or not (scan or last):
                break
        return Ids(found, f"{scan}.{last}" if scan or last else None)

    def failing_jobs(self, window: PageRequest) -> Ids:
        return self._page(self._keys.failing, self._keys.job, {}, window, newest_first=True)

    def closed_incidents(self, window: PageRequest, job_id: str | None) -> Ids:
        index = self._keys.job_closed + job_id if job_id else self._keys.closed
        return self._page(index, self._keys.closed_incident, {}, window, newest_first=True)

    def audit(self, window: PageRequest, job_id: str | None, action: str | None = None) -> Ids:
        index = self._keys.job_audit + job_id if job_id else self._keys.audit
        wanted = {"action": action}
        return self._page(index, self._keys.audit_record, wanted, window, newest_first=True, by_job=False)

    def due_jobs(self, until: int, limit: int) -> list[str]:
        return list(map(text, self._read("ZRANGEBYSCORE", self._keys.due, "-inf", until, "LIMIT", 0, limit)))

    def runs(
        self,
        window: PageRequest,
        job_id: str | None,
        state: str | None = None,
        trigger: str | None = None,
        tags: Sequence[str] = (),
        during: Span = (None, None),
    ) -> Ids:
        """The state "failed" is any failure. Those of all jobs come by when they ended, and without trials."""
        keys, is_failed = self._keys, state == "failed"
        index = keys.job_history + job_id if job_id else keys.failures if is_failed else keys.history
        wanted = {"state": FAILED if is_failed else state, "trigger": trigger}
        among = [keys.tagged + tag for tag in tags]
        return self._page(index, keys.run, wanted, window, newest_first=True, among=among, during=during)

    def run_summaries(self, job_ids: list[str], limit: int) -> dict[str, list[RunSummary]]:
        """Each job's latest runs, oldest first."""
        step = max(_REACH // limit, 1)
        answers = [
            answer
            for start in range(0, len(job_ids), step)
            for answer in self._call("pages/recent_runs", job_ids=job_ids[start : start + step], limit=limit)
        ]
        rows = [[line.split() for line in text(each).splitlines()[::-1]] for each in answers]
        return {
            job_id: [RunSummary(id, state, int(at)) for id, state, at in runs]
            for job_id, runs in zip(job_ids, rows, strict=True)
        }

    def entries(self, window: PageRequest, job_id: str | None, state: EntryState | None) -> Ids:
        index = self._keys.entries_index(job_id, state)
        return self._page(index, self._keys.entry, {"state": state}, window, newest_first=True)

    def open_entries(self, window: PageRequest) -> Ids:
        """Oldest first: those that have waited longest."""
        return self._page(
            self._keys.open, self._keys.entry, {"state": "retrying"}, window, newest_first=False
        )

    def entries_of_run(self, run_id: str) -> list[str]:
        return self._hashes(self._keys.run, [run_id])[0].get("entries", "").split()

    def questions(self, window: PageRequest, job_id: str | None, state: str | None) -> Ids:
        index = self._keys.questions_index(job_id, state == "open")
        return self._page(index, self._keys.question, {"state": state}, window, newest_first=True)

    def inbox(self, window: PageRequest, inbox: Target | None) -> Ids:
        index = self._keys.origin_inbox + inbox_lane(inbox) if inbox else self._keys.inbox
        return self._page(index, self._keys.entry, {}, window, newest_first=False)

    def _page(
        self,
        index: str,
        prefix: str,
        wanted: Mapping[str, str | Sequence[str] | None],
        window: PageRequest,
        *,
        newest_first: bool,
        among: Sequence[str] = (),
        part: str | None = None,
        by_job: bool = True,
        during: Span = (None, None),
    ) -> Ids:
        """See `lua/pages/index.lua`."""
        filters = [
            {"field": field, "values": dict.fromkeys([value] if isinstance(value, str) else value, True)}
            for field, value in wanted.items()
            if value is not None
        ]
        cursor = str(_number(window.cursor)) if window.cursor else None
        found: list[str] = []
        for number in range(_TRIES + 1):
            left = window.limit - len(found)
            ids, following = self._call(
                "pages/index",
                index=index,
                prefix=prefix,
                wanted=filters,
                among=list(among),
                text=part,
                since=during[0],
                till=during[1],
                tenant=self._scripts.tenant if by_job else None,
                newest_first=newest_first,
                after=cursor,
                limit=left,
                reach=_REACH if number else left,
            )
            found += map(text, ids)
            cursor = text(following) or None
            if len(found) == window.limit or not cursor:
                break
        return Ids(found, cursor)


def _number(cursor: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", cursor):
        raise InputError(
            "cursor: it is not one that this list gave out. Start again without it.", field="cursor"
        )
    return int(cursor)
