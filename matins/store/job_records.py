"""A job as it is written to the store, and as it is read back."""

import json
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any, NamedTuple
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


class Progress(NamedTuple):
    """How a job has fared: the fields of `Job` that its definition does not give."""

    state: str
    revision: str
    has_trigger: bool
    completed: int
    created_at: datetime
    next_run_at: datetime | None
    paused_until: datetime | None
    held_until: datetime | None
    last_run_at: datetime | None
    last_status: str | None
    last_error: str | None
    last_delivery_error: str | None
    failures: int
    undelivered: int
    dead: int


@dataclass(slots=True)
class StoredJob:
    id: str
    definition: Definition
    progress: Progress
    due: int | None
    request: str | None
    needs: list[str]  # the features without which a worker leaves its runs alone
    encoded: bytes = field(repr=False)  # the definition as it was stored
    failures_before_resume: int = 0  # of its failures in a row
    fired_since: int = 0  # every occurrence from then until `due` has had its run
    backlog: str | None = None  # `large` or `full`, if many of its entries are undelivered
    dead_alert: int = 0  # when its latest alert that never arrived was made
    pings: str = ""  # what its latest pings were like, as JSON
    _record: Job | None = field(default=None, init=False, repr=False, compare=False)

    @property
    def record(self) -> Job:
        """Made on first use: it costs more than reading the job, and a reader of very many has no need of it."""
        self._record = self._record or self._as_record()
        return self._record

    def _as_record(self) -> Job:
        job, progress = self.definition, self.progress._asdict()
        repeat = Repeat(times=job.repeat, completed=progress.pop("completed"))
        own = {"id": self.id, "origin": job.origin and job.origin.masked(), "repeat": repeat}
        return construct_unchecked(Job, {"problems": [], "notices": [], **job.shown(), **progress, **own})

    @property
    def revision(self) -> str:
        return self.progress.revision

    @property
    def resume_at(self) -> int | None:
        return instant(self.progress.paused_until) if self.progress.paused_until else None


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
    present = {
        name
        for name, value in vars(job).items()
        if value is not None and (value or type(value) not in (list, dict))
    }
    return job.model_dump_json(include=present, exclude_none=True)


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
    zone, created_at = ZoneInfo(definition.timezone), int(fields["created_at"])
    due = next_at = int(fields["due"]) if "due" in fields else None
    hold = int(fields.get("hold", 0))
    if due is not None and hold > due:  # the occurrences until then are skipped
        next_at = timeline(definition.rule, definition.timezone).after(hold - 1) or due
    if not fields.get("state"):
        raise ValueError("it has no state")
    progress = Progress(
        state=fields["state"],
        revision=fields["revision"],
        has_trigger="trigger" in fields,
        completed=int(fields.get("completed", 0)),
        created_at=moment(created_at, zone),
        next_run_at=None if next_at is None else moment(next_at, zone),
        paused_until=moment(int(fields["resume_at"]), zone) if "resume_at" in fields else None,
        held_until=moment(hold, zone) if hold else None,
        last_run_at=moment(int(fields["last_run_at"]), zone) if "last_run_at" in fields else None,
        last_status=fields.get("last_status"),
        last_error=fields.get("last_error"),
        last_delivery_error=fields.get("last_delivery_error"),
        failures=max(int(fields.get("failures", 0)), 0),
        undelivered=max(int(fields.get("undelivered", 0)), 0),
        dead=max(int(fields.get("dead", 0)), 0),
    )
    return StoredJob(
        id,
        definition,
        progress,
        due,
        fields.get("request"),
        fields.get("needs", "").split(),
        encoded,
        int(fields.get("failures_before_resume", 0)),
        int(fields.get("fired_since", created_at)),
        fields.get("backlog"),
        int(fields.get("dead_alert", 0)),
        fields.get("pings", ""),
    )
