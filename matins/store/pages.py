"""Lists, a page at a time. What a page costs does not grow with what is stored."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from matins.core.errors import InputError
from matins.core.model.entry import EntryState, inbox_lane
from matins.core.model.target import Target
from matins.store.repository import Repository, text

_REACH = 2000  # records that one script looks at
_TRIES = 4  # scripts for one page; a filter that has found too few by then gives a short page


@dataclass(frozen=True, slots=True)
class PageRequest:
    limit: int = 50
    cursor: str | None = None


class Ids(NamedTuple):
    ids: list[str]
    cursor: str | None  # for the next page; None at the end


class RunSummary(NamedTuple):
    id: str
    state: str
    at: int


class Pages(Repository):
    def jobs(self, window: PageRequest, **wanted: str | None) -> Ids:
        """Oldest first."""
        return self._page(self._keys.jobs, self._keys.job, wanted, window, newest_first=False)

    def jobs_named_like(self, part: str, window: PageRequest, state: str | None) -> Ids:
        """A scan of the names, which Redis matches far faster than a script could. The cursor is `SCAN.ID`."""
        pattern = "*" + re.sub(r"([\\*?\[\]])", r"\\\1", part.casefold()) + "*\n*"
        position, _, last = (window.cursor or "0").partition(".")
        scan = _number(position)
        found: list[str] = []
        for _ in range(30):
            with self._redis() as redis:
                following, rows = redis.zscan(self._keys.names, scan, pattern.encode(errors="replace"), 5000)
            ids = sorted(id for member, _ in rows if (id := text(member).rpartition("\n")[2]) > last)
            room = window.limit - len(found)
            found += ids[:room]
            scan, last = (scan, found[-1]) if len(ids) > room else (following, "")
            if len(found) == window.limit or not (scan or last):
                break
        if state:
            found = [
                id
                for id, job in zip(found, self._hashes(self._keys.job, found), strict=True)
                if job.get("state") == state
            ]
        return Ids(found, f"{scan}.{last}" if scan or last else None)

    def failing_jobs(self, window: PageRequest) -> Ids:
        return self._page(self._keys.failing, "", {}, window, newest_first=True)

    def closed_incidents(self, window: PageRequest, job_id: str | None) -> Ids:
        index = self._keys.job_closed + job_id if job_id else self._keys.closed
        return self._page(index, "", {}, window, newest_first=True)

    def due_jobs(self, until: int, limit: int) -> list[str]:
        return list(map(text, self._read("ZRANGEBYSCORE", self._keys.due, "-inf", until, "LIMIT", 0, limit)))

    def runs(self, window: PageRequest, job_id: str | None, **wanted: str | None) -> Ids:
        index = self._keys.job_history + job_id if job_id else self._keys.history
        return self._page(index, self._keys.run, wanted, window, newest_first=True)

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
        return self._page(index, "", {}, window, newest_first=False)

    def _page(
        self,
        index: str,
        prefix: str,
        wanted: Mapping[str, str | None],
        window: PageRequest,
        *,
        newest_first: bool,
    ) -> Ids:
        filters = [{"field": field, "value": value} for field, value in wanted.items() if value is not None]
        cursor = str(_number(window.cursor)) if window.cursor else None
        found: list[str] = []
        for number in range(_TRIES + 1):
            left = window.limit - len(found)
            ids, following = self._call(
                "pages/index",
                index=index,
                prefix=prefix,
                wanted=filters,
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
