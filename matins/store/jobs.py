"""Jobs in the store."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from matins.core.errors import ConflictError, InputError
from matins.core.model.job import Definition
from matins.core.model.queues import run_queue
from matins.core.model.rule import ManualRule
from matins.core.model.time import millis
from matins.core.schedule.plan import Gap
from matins.store.job_records import (
    UNREADABLE,
    NewJob,
    StoredJob,
    UnreadableJob,
    encode_definition,
    encode_due,
    encode_gap,
    read_job,
    why_unreadable,
)
from matins.store.repository import PAGE, Fields, Repository, decoded, text

_TIMING = ("rule", "timezone", "repeat")  # the rule holds the start, the end and the quiet hours
_BATCH, _BATCH_BYTES = 200, 1_000_000
_READ = 100  # a definition can be 100 kB


class ReadJobs(NamedTuple):
    readable: list[StoredJob]
    unreadable: list[UnreadableJob]


class NewCall(NamedTuple):
    id: str
    args: str | None  # as JSON
    at: int | None
    delay: int | None
    keyed: bool


class Jobs(Repository):
    def add(self, jobs: Sequence[NewJob], most_owned: int | None = None) -> None:
        """`most_owned` is how many jobs the restricted caller that adds them may have."""
        batch, size = [], 0
        for number, job in enumerate(jobs, 1):
            batch.append(_encode(job))
            size += len(batch[-1]["definition"])
            if len(batch) == _BATCH or size > _BATCH_BYTES or number == len(jobs):
                self._add(batch, most_owned)
                batch, size = [], 0

    def _add(self, batch: list[dict[str, Any]], most_owned: int | None) -> None:
        answer = self._call("jobs/add", jobs=batch, most_owned=most_owned)
        if answer == 0:
            raise InputError(f"You already have {most_owned} jobs. Remove one first.")
        if answer == -2:
            raise ConflictError("Someone added a job of the same name in the meantime. Try again.")
        if answer == -1:
            raise InputError(
                f"Your token already has {most_owned} jobs, in all of its chats together. "
                "Remove one first, or ask for a higher max_jobs under [callers]."
            )

    def update(self, old: StoredJob, new: NewJob, gap: Gap | None = None, lift_hold: bool = False) -> bool:
        """False if the job was changed or fired since `old` was read."""
        answer = self._call(
            "jobs/update",
            job=_encode(new, old),
            expected_revision=old.revision,
            expected_due=old.due,
            job_name=new.definition.name,
            gap=encode_gap(old.id, gap),
            lift_hold=lift_hold,
            retimed=any(getattr(old.definition, name) != getattr(new.definition, name) for name in _TIMING),
        )
        if answer == -1:
            raise InputError(
                "That would make a cycle: the job would run after itself. Choose another job for --after.",
                field="after",
            )
        return bool(answer)

    def remove(self, id: str) -> None:
        self._until_done(lambda skip: self._call("jobs/remove", id=id, skip=skip))

    def remove_unused_hidden(self) -> bool:
        """True if there may be more."""
        unused, more = self._call("jobs/unused_hidden")
        for id in unused:
            self._call("jobs/remove", id=text(id), skip=0, if_unused=True)
        return bool(more)

    def enqueue(self, job: NewJob, call: NewCall) -> tuple[int, bool] | None:
        """When it is due, and whether it waits for that. None if the run exists already."""
        send = partial(
            self._call, "runs/enqueue", job_id=job.id, job_name=job.definition.name, **call._asdict()
        )
        if (answer := send()) == b"no job":
            answer = send(job=_encode(job))
        return None if answer == b"known" else (answer[0], bool(answer[1]))

    def get(self, id: str) -> StoredJob | None:
        """None if it is gone, or cannot be read."""
        return next(iter(self.get_many([id])), None)

    def get_many(self, job_ids: list[str]) -> list[StoredJob]:
        return self.read(job_ids).readable

    def read(self, job_ids: list[str]) -> ReadJobs:
        """Those of the jobs that exist."""
        jobs = ReadJobs([], [])
        for start in range(0, len(job_ids), _READ):
            for id, definition, fields in self._records_of(job_ids[start : start + _READ]):
                try:
                    jobs.readable.append(read_job(id, definition, fields))
                except UNREADABLE as error:
                    jobs.unreadable.append(
                        UnreadableJob(id, fields.get("revision", ""), why_unreadable(error))
                    )
        return jobs

    def exists(self, id: str) -> bool:
        return bool(self.existing([id]))

    def existing(self, job_ids: list[str]) -> list[str]:
        pages = [job_ids[start : start + PAGE] for start in range(0, len(job_ids), PAGE)]
        scores = [score for page in pages for score in self._read("ZMSCORE", self._keys.jobs, *page)]
        return [id for id, score in zip(job_ids, scores, strict=True) if score]

    def _records_of(self, job_ids: list[str]) -> list[tuple[str, bytes, Fields]]:
        rows = zip(job_ids, self._call("reads/jobs", ids=job_ids), strict=True)
        return [
            (id, definition, decoded(fields)) for id, (definition, fields) in rows if definition or fields
        ]

    def all(self) -> Iterator[StoredJob]:
        """Those that can be read, oldest first."""
        for page in self._pages(self._keys.jobs, newest_first=False):
            yield from self.get_many(page)

    def named(self, name: str, limit: int = 20) -> list[str]:
        """The ids of the jobs with this name, in any letter case."""
        return self.named_each([name], limit)[0]

    def hidden_named(self, name: str) -> list[str]:
        """Among the first thousand hidden jobs."""
        ids = list(map(text, self._read("ZRANGE", self._keys.hidden_jobs, 0, 999)))
        return [job.id for job in self.get_many(ids) if job.definition.name == name]

    def named_each(self, names: list[str], limit: int = 20) -> list[list[str]]:
        folded = [name.casefold() for name in names]
        pages = [folded[start : start + PAGE] for start in range(0, len(folded), PAGE)]
        found = [members for page in pages for members in self._call("reads/named", names=page, limit=limit)]
        return [[text(member).rpartition("\n")[2] for member in members] for members in found]

    def followers(self, id: str) -> list[str]:
        return self._members(self._keys.followers + id)

    def owned_by(self, owner: str) -> list[str]:
        return self._members(self._keys.owned + owner)

    def with_backlog(self, most: int) -> list[StoredJob]:
        """Some of those that have many undelivered entries."""
        return self.get_many(sorted(map(text, self._read("HRANDFIELD", self._keys.backlogs, most))))

    def some_names(self, limit: int = 1000) -> list[str]:
        members = self._read("ZRANGE", self._keys.names, 0, limit - 1)
        return [text(member).rpartition("\n")[0] for member in members]

    def remains_of(self, id: str) -> Definition:
        """Of a job that cannot be read: as much as can be of its name and of whom it tells."""
        remains = Definition.model_validate(
            {"schedule": "", "timezone": "UTC", "rule": ManualRule(manual=True)}
        )
        for _, encoded, _ in self._records_of([id]):
            for name in ("name", "deliver", "failure_target", "origin", "ladder", "wrap_response"):
                with suppress(ValueError, LookupError, TypeError, RecursionError):
                    known = remains.model_dump(mode="json") | {name: json.loads(encoded)[name]}
                    remains = Definition.model_validate_json(json.dumps(known))
        return remains

    def reinstate(self, job: StoredJob) -> None:
        self._call("jobs/reinstate", id=job.id, revision=job.revision)

    def set_aside(self, job: UnreadableJob) -> bool:
        """True for the one caller that should report it."""
        return bool(self._call("jobs/set_aside", id=job.id, revision=job.revision, reason=job.reason))


def _encode(job: NewJob, old: StoredJob | None = None) -> dict[str, Any]:
    # Features that a later release found the job to need stay, like the fields that call for them.
    needs = job.definition.features | (set(old.needs) - old.definition.features if old else set())
    name, leaders = job.definition.name, job.definition.leaders
    follows = " ".join(id if outcome == "ok" else f"{id}:{outcome}" for id, outcome in leaders.items())
    wait = millis(job.definition.after_wait) if len(leaders) > 1 else None
    return {
        "id": job.id,
        "revision": job.revision,
        "definition": encode_definition(job.definition, old),
        "overlap": job.definition.overlap,
        "needs": " ".join(sorted(needs)),
        "owner": job.definition.owner,
        "name": name and name.casefold(),
        "queue": run_queue(job.definition.pool),
        "group": job.definition.concurrency_group,
        "source": job.definition.source,
        "max_skips": job.definition.max_skips,
        "stale_after": job.definition.stale_after and millis(job.definition.stale_after),
        "request": job.request,
        "token": job.token,
        "namesakes": job.namesakes and dict.fromkeys(job.namesakes, True),
        "completed": job.completed or None,
        "state": job.state,
        "due": encode_due(job.due),
        "follows": {"leaders": follows, "title": name, "wait": wait} if leaders else None,
    }
