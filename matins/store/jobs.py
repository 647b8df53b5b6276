"""Jobs in the store."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from matins.errors import InputError
from matins.model import ids
from matins.model.base import explain
from matins.model.job import Definition, Job, JobState, Repeat
from matins.model.queues import run_queue
from matins.model.time import moment
from matins.schedule.plan import Due, Gap, Plan, jittered
from matins.schedule.timeline import timeline
from matins.store.part import PAGE, Fields, Part, decoded, text


@dataclass(frozen=True, slots=True)
class NewJob:
    """A job as it is to be written."""

    id: str
    definition: Definition
    state: JobState
    due: Due | None
    request: str | None = None  # the digest of the request that made it, if that had an idempotency key


@dataclass(frozen=True, slots=True)
class StoredJob:
    definition: Definition
    record: Job
    due: int | None
    request: str | None

    @property
    def revision(self) -> str:
        return self.record.revision

    @property
    def id(self) -> str:
        return self.record.id


@dataclass(frozen=True, slots=True)
class DueJob:
    id: str
    definition: Definition
    revision: str
    due: int


@dataclass(frozen=True, slots=True)
class UnreadableJob:
    id: str
    revision: str
    reason: str


@dataclass(frozen=True, slots=True)
class DueBatch:
    now: int
    jobs: list[DueJob | UnreadableJob]
    next_at: int | None  # when the first job that is not in this batch fires


@dataclass(frozen=True, slots=True)
class Fired:
    job_id: str
    run_id: str
    state: str


class Jobs(Part):
    def add(self, jobs: Sequence[NewJob]) -> None:
        for start in range(0, len(jobs), PAGE):
            self._call("add_jobs", jobs=[_encode(job) for job in jobs[start : start + PAGE]])

    def update(self, old: StoredJob, new: NewJob, gap: Gap | None = None, lift_hold: bool = False) -> bool:
        """False if the job was changed or fired since `old` was read."""
        answer = self._call(
            "update_job",
            job=_encode(new),
            expected_revision=old.revision,
            expected_due=old.due,
            job_name=new.definition.name,
            gap=_encode_gap(old.id, gap),
            lift_hold=lift_hold,
        )
        if answer == -1:
            raise InputError(
                "That would make a cycle: the job would run after itself. Choose another job for --after.",
                field="after",
            )
        return bool(answer)

    def remove(self, id: str) -> None:
        self._until_done(lambda skip: self._call("remove_job", id=id, skip=skip))

    def get(self, id: str) -> StoredJob | UnreadableJob | None:
        return next(iter(self.get_many([id])), None)

    def get_many(self, job_ids: list[str]) -> list[StoredJob | UnreadableJob]:
        """Those of the jobs that exist."""
        if not job_ids:
            return []
        with self._redis() as redis:
            # A transaction, so that no edit falls between a definition and its revision.
            pipeline = redis.pipeline().hmget(self._keys.definitions, job_ids)
            for id in job_ids:
                pipeline.hgetall(self._keys.job + id)
            definitions, *hashes = pipeline.execute(raise_on_error=False)
        return [
            _stored(id, definition or b"", decoded(fields) if isinstance(fields, dict) else {})
            for id, definition, fields in zip(job_ids, definitions, hashes, strict=True)
            if definition or fields
        ]

    def all(self) -> Iterator[StoredJob | UnreadableJob]:
        """Oldest first."""
        for page in self._pages(self._keys.jobs, newest_first=False):
            yield from self.get_many(page)

    def named(self, name: str, limit: int = 20) -> list[str]:
        """The ids of the jobs with this name, in any letter case."""
        folded = name.casefold().encode(errors="replace")
        with self._redis() as redis:
            members = redis.zrangebylex(
                self._keys.names, b"[" + folded + b"\n", b"(" + folded + b"\v", 0, limit
            )
        return [text(member).rpartition("\n")[2] for member in members]

    def followers(self, id: str) -> list[str]:
        with self._redis() as redis:
            return sorted(map(text, redis.smembers(self._keys.followers + id)))

    def some_names(self, limit: int = 1000) -> list[str]:
        with self._redis() as redis:
            return [
                text(member).rpartition("\n")[0] for member in redis.zrange(self._keys.names, 0, limit - 1)
            ]

    def due(self, limit: int) -> DueBatch:
        now, next_at, rows = self._call("due_jobs", limit=limit)
        return DueBatch(now, [_due(*row) for row in rows], int(float(next_at)) if next_at else None)

    def fire(self, plans: Sequence[tuple[DueJob, Plan]]) -> list[Fired]:
        """What this call recorded. A job that another beat got to first is left out."""
        jobs = [
            {
                "id": job.id,
                "revision": job.revision,
                "due": job.due,
                "name": job.definition.name,
                "overlap": job.definition.overlap,
                "times": job.definition.repeat,
                "trigger": plan.trigger,
                "runs": [_encode_run(job, at) for at in plan.runs],
                "gap": _encode_gap(job.id, plan.gap),
                "next": _encode_due(plan.next),
            }
            for job, plan in plans
        ]
        return [Fired(*map(text, row)) for row in self._call("fire_jobs", jobs=jobs)]

    def restore(self, job: StoredJob) -> None:
        self._call("restore_job", id=job.id, revision=job.revision)

    def set_aside(self, job: UnreadableJob) -> bool:
        """True for the one caller that should report it."""
        return bool(self._call("set_aside", id=job.id, revision=job.revision, reason=job.reason))


def why_unreadable(error: Exception) -> str:
    reason = explain(error, Definition) if isinstance(error, ValidationError) else repr(error)
    return " ".join(reason.split())[:300]


def _encode(job: NewJob) -> dict[str, Any]:
    name, after = job.definition.name, job.definition.after
    return {
        "id": job.id,
        "revision": ids.new_token(),
        "definition": job.definition.model_dump_json(exclude_defaults=True),
        "name": name and name.casefold(),
        "queue": run_queue(job.definition.pool),
        "group": job.definition.concurrency_group,
        "source": job.definition.source,
        "request": job.request,
        "state": job.state,
        "due": _encode_due(job.due),
        "follows": {"id": after, "title": name, "overlap": job.definition.overlap} if after else None,
    }


def _encode_run(job: DueJob, at: int) -> dict[str, Any]:
    delay = jittered(job.id, job.definition, at).fire_at - at
    return {"id": ids.scheduled_run_id(job.id, at), "at": at, "jitter": delay or None}


def _encode_due(due: Due | None) -> dict[str, int] | None:
    return {"occurrence": due.occurrence, "fire_at": due.fire_at} if due else None


def _encode_gap(job_id: str, gap: Gap | None) -> dict[str, Any] | None:
    return {"id": ids.scheduled_run_id(job_id, gap.first), **asdict(gap)} if gap else None


def _due(id: bytes, definition: bytes, revision: bytes, due: bytes) -> DueJob | UnreadableJob:
    try:
        if not revision:
            raise ValueError("it has no revision")
        return DueJob(text(id), Definition.model_validate_json(definition), text(revision), int(due))
    except ValueError as error:
        return UnreadableJob(text(id), text(revision), why_unreadable(error))


def _stored(id: str, encoded: bytes, fields: Fields) -> StoredJob | UnreadableJob:
    try:
        definition = Definition.model_validate_json(encoded)
        zone = ZoneInfo(definition.timezone)
        times = {name: int(fields[name]) for name in ("created_at", "due", "last_run_at") if name in fields}
        moments: dict[str, datetime] = {name: moment(at, zone) for name, at in times.items()}
        if int(fields.get("hold", 0)) > times.get("due", math.inf):  # the occurrences until then are skipped
            resumes = timeline(definition.rule, definition.timezone).after(int(fields["hold"]) - 1)
            moments |= {
                "hold": moment(int(fields["hold"]), zone),
                "due": moment(resumes or times["due"], zone),
            }
        counts = {name: max(int(fields.get(name, 0)), 0) for name in ("failures", "undelivered", "dead")}
        outcome = {
            name: fields.get(name) for name in ("state", "last_status", "last_error", "last_delivery_error")
        }
        record = Job.model_validate(
            {
                **definition.shown(),
                **counts,
                **outcome,
                "id": id,
                "revision": fields["revision"],
                "has_trigger": "trigger" in fields,
                "origin": definition.origin and definition.origin.masked(),
                "repeat": Repeat(times=definition.repeat, completed=int(fields.get("completed", 0))),
                "created_at": moments["created_at"],
                "next_run_at": moments.get("due"),
                "held_until": moments.get("hold"),
                "last_run_at": moments.get("last_run_at"),
            }
        )
        return StoredJob(definition, record, times.get("due"), fields.get("request"))
    except (InputError, ValueError, LookupError, OverflowError) as error:
        return UnreadableJob(id, fields.get("revision", ""), why_unreadable(error))
