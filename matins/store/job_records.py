"""A job as it is written to the store, and as it is read back."""

import math
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any, get_args
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from matins.errors import InputError
from matins.model.base import explain, trusting
from matins.model.ids import new_token, scheduled_run_id
from matins.model.job import Definition, Job, JobState, Repeat
from matins.model.run import RunState
from matins.model.time import moment
from matins.schedule.plan import Due, Gap
from matins.schedule.timeline import timeline
from matins.store.part import Fields

_JOB_STATES, _RUN_STATES = get_args(JobState), (None, *get_args(RunState))


@dataclass(frozen=True, slots=True)
class NewJob:
    """A job as it is to be written."""

    id: str
    definition: Definition
    state: JobState
    due: Due | None
    request: str | None = None  # the digest of the request that made it, if that had an idempotency key
    completed: int = 0  # the runs that it had at its source
    revision: str = field(default_factory=new_token)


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
class UnreadableJob:
    id: str
    revision: str
    reason: str


def encode_due(due: Due | None) -> dict[str, int] | None:
    return {"occurrence": due.occurrence, "fire_at": due.fire_at} if due else None


def encode_gap(job_id: str, gap: Gap | None) -> dict[str, Any] | None:
    return {"id": scheduled_run_id(job_id, gap.first), **asdict(gap)} if gap else None


def why_unreadable(error: Exception) -> str:
    reason = explain(error, Definition) if isinstance(error, ValidationError) else repr(error)
    return " ".join(reason.split())[:300]


def read_job(id: str, encoded: bytes, fields: Fields) -> StoredJob | UnreadableJob:
    try:
        return _stored(id, Definition.model_validate_json(encoded), fields)
    except (InputError, ValueError, LookupError, OverflowError) as error:
        return UnreadableJob(id, fields.get("revision", ""), why_unreadable(error))


def as_stored(job: NewJob, now: int) -> StoredJob:
    """What reading it back would give."""
    fields = {"revision": job.revision, "state": job.state, "created_at": now, "completed": job.completed}
    fields |= {"due": job.due.occurrence} if job.due else {}
    return _stored(job.id, job.definition, {name: str(value) for name, value in fields.items()})


def _stored(id: str, definition: Definition, fields: Fields) -> StoredJob:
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
    if outcome["state"] not in _JOB_STATES or outcome["last_status"] not in _RUN_STATES:
        raise ValueError("its state is not one that this version knows")
    record = trusting(
        Job,
        {
            "problems": [],
            "notices": [],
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
        },
    )
    return StoredJob(definition, record, times.get("due"), fields.get("request"))
