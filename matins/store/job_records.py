"""A job as it is written to the store, and as it is read back."""

import json
import math
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from matins.core.errors import InputError
from matins.core.model.base import construct_unchecked, explain
from matins.core.model.ids import new_token, scheduled_run_id
from matins.core.model.job import Definition, Job, JobState, Repeat
from matins.core.model.time import instant, moment
from matins.core.schedule.plan import Due, Gap
from matins.core.schedule.timeline import timeline
from matins.store.repository import Fields
from matins.store.rewriting import dumps, rewritten

UNREADABLE = (InputError, ValueError, LookupError, ArithmeticError)


@dataclass(frozen=True, slots=True)
class NewJob:
    """A job as it is to be written."""

    id: str
    definition: Definition
    state: JobState
    due: Due | None
    request: str | None = None  # the digest of the request that made it, if that had an idempotency key
    completed: int = 0  # the runs that it had at its source
    token: str | None = None  # the id of the token whose limit it counts against
    namesakes: list[str] | None = (
        None  # if given, it is added only while no other job than these has its name
    )
    resume_at: int | None = None  # if it is paused until then
    revision: str = field(default_factory=new_token)


@dataclass(frozen=True, slots=True)
class StoredJob:
    definition: Definition
    record: Job
    due: int | None
    request: str | None
    needs: list[str]  # the features without which a worker leaves its runs alone
    encoded: bytes = field(repr=False)  # the definition as it was stored
    failures_before_resume: int = 0  # of its failures in a row
    fired_since: int = 0  # every occurrence from then until `due` has had its run
    backlog: str | None = None  # `large` or `full`, if many of its entries are undelivered
    dead_alert: int = 0  # when its latest alert that never arrived was made
    pings: str = ""  # what its latest pings were like, as JSON

    @property
    def revision(self) -> str:
        return self.record.revision

    @property
    def resume_at(self) -> int | None:
        return instant(self.record.paused_until) if self.record.paused_until else None

    @property
    def id(self) -> str:
        return self.record.id


@dataclass(frozen=True, slots=True)
class UnreadableJob:
    id: str
    revision: str
    reason: str


def encode_definition(job: Definition, old: StoredJob | None = None) -> str:
    """Every default is written out, so that a later one does not change the job."""
    if old is None:
        return _dumped(job)
    before, after = (json.loads(_dumped(each)) for each in (old.definition, job))
    return dumps(rewritten(json.loads(old.encoded), before, after))


def _dumped(job: Definition) -> str:
    empty = {
        name
        for name, value in vars(job).items()
        if value is None or (not value and type(value) in (list, dict))
    }
    return job.model_dump_json(exclude=empty, exclude_none=True)


def encode_due(due: Due | None) -> dict[str, int] | None:
    return {"occurrence": due.occurrence, "fire_at": due.fire_at} if due else None


def encode_gap(job_id: str, gap: Gap | None) -> dict[str, Any] | None:
    return {"id": scheduled_run_id(job_id, gap.first), **asdict(gap)} if gap else None


def why_unreadable(error: Exception) -> str:
    reason = explain(error, Definition) if isinstance(error, ValidationError) else repr(error)
    return " ".join(reason.split())[:300]


def read_job(id: str, encoded: bytes, fields: Fields) -> StoredJob:
    """Raises one of UNREADABLE."""
    return _stored(id, Definition.model_validate_json(encoded), fields, encoded)


def as_stored(job: NewJob, now: int) -> StoredJob:
    """What reading it back would give."""
    fields = {"revision": job.revision, "state": job.state, "created_at": now, "completed": job.completed}
    fields |= {"due": job.due.occurrence} if job.due else {}
    return _stored(job.id, job.definition, {name: str(value) for name, value in fields.items()})


def _stored(id: str, definition: Definition, fields: Fields, encoded: bytes = b"") -> StoredJob:
    zone = ZoneInfo(definition.timezone)
    times = {
        name: int(fields[name])
        for name in ("created_at", "due", "last_run_at", "resume_at")
        if name in fields
    }
    moments: dict[str, datetime] = {name: moment(at, zone) for name, at in times.items()}
    if hold := int(fields.get("hold", 0)):
        moments["hold"] = moment(hold, zone)
    if hold > times.get("due", math.inf):  # the occurrences until then are skipped
        resumes = timeline(definition.rule, definition.timezone).after(hold - 1)
        moments["due"] = moment(resumes or times["due"], zone)
    counts = {name: max(int(fields.get(name, 0)), 0) for name in ("failures", "undelivered", "dead")}
    outcome = {
        name: fields.get(name) for name in ("state", "last_status", "last_error", "last_delivery_error")
    }
    if not outcome["state"]:
        raise ValueError("it has no state")
    record = construct_unchecked(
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
            "paused_until": moments.get("resume_at"),
            "held_until": moments.get("hold"),
            "last_run_at": moments.get("last_run_at"),
        },
    )
    return StoredJob(
        definition,
        record,
        times.get("due"),
        fields.get("request"),
        fields.get("needs", "").split(),
        encoded,
        int(fields.get("failures_before_resume", 0)),
        int(fields.get("fired_since", times["created_at"])),
        fields.get("backlog"),
        int(fields.get("dead_alert", 0)),
        fields.get("pings", ""),
    )
