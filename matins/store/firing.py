"""Due jobs: reading them, and recording their occurrences."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NewType

from matins.model import ids
from matins.model.job import Definition
from matins.schedule.plan import Plan, jittered
from matins.store.job_records import UnreadableJob, encode_due, encode_gap, why_unreadable
from matins.store.part import Part, text
from matins.store.scripts import encode

Shot = NewType("Shot", bytes)  # one job's plan, as the script takes it


@dataclass(frozen=True, slots=True)
class DueJob:
    id: str
    definition: Definition
    revision: str
    due: int


@dataclass(frozen=True, slots=True)
class DueBatch:
    now: int
    micros: int  # past that millisecond
    next_at: int | None  # when the next job fires, after those that were due
    ahead: bool  # none was due, and these are the jobs of `next_at`
    more: bool  # the batch was full
    jobs: list[DueJob | UnreadableJob]


@dataclass(frozen=True, slots=True)
class Fired:
    job_id: str
    run_id: str
    state: str


@dataclass(frozen=True, slots=True)
class Volley:
    now: int
    in_time: bool  # False if the plans were made for another time, in which case nothing was done
    not_queued: list[Fired]  # recorded as skipped or missed; a worker will tell of the rest


class Firing(Part):
    def due(self, limit: int, lead: int = 0, known: tuple[int, int] = (0, 0)) -> DueBatch:
        """With none due, the jobs of an instant within `lead`, past the `known` instant's first so many."""
        now, micros, next_at, ahead, more, rows = self._call(
            "due_jobs", limit=limit, lead=lead, known={"at": known[0], "count": known[1]}
        )
        return DueBatch(now, micros, next_at or None, bool(ahead), bool(more), [_due(*row) for row in rows])

    def fire(self, shots: Sequence[Shot], planned_for: int | None = None) -> Volley:
        """Plans that were made ahead of time hold for one second from their instant."""
        now, in_time, rows = self._call("fire_jobs", [b"[%b]" % b",".join(shots)], planned_for=planned_for)
        return Volley(now, bool(in_time), [Fired(*map(text, row)) for row in rows])


def shot(job: DueJob, plan: Plan) -> Shot:
    fields = {
        "id": job.id,
        "revision": job.revision,
        "due": job.due,
        "name": job.definition.name,
        "overlap": job.definition.overlap,
        "times": job.definition.repeat,
        "trigger": plan.trigger,
        "runs": [_encode_run(job, at) for at in plan.runs],
        "gap": encode_gap(job.id, plan.gap),
        "next": encode_due(plan.next),
    }
    return Shot(encode(fields))


def _encode_run(job: DueJob, at: int) -> dict[str, Any]:
    delay = job.definition.jitter and jittered(job.id, job.definition, at).fire_at - at
    return {"id": ids.scheduled_run_id(job.id, at), "at": at, "jitter": delay or None}


def _due(id: bytes, definition: bytes, revision: bytes, due: bytes) -> DueJob | UnreadableJob:
    try:
        if not revision:
            raise ValueError("it has no revision")
        return DueJob(text(id), Definition.model_validate_json(definition), text(revision), int(due))
    except ValueError as error:
        return UnreadableJob(text(id), text(revision), why_unreadable(error))
