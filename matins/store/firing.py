"""Due jobs: reading them, and recording their occurrences."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NewType

from matins.core.model import ids
from matins.core.model.job import Definition
from matins.core.model.time import SECOND
from matins.core.schedule.plan import Plan, jittered
from matins.store.connection_cache import Meanwhile
from matins.store.job_records import UnreadableJob, encode_due, encode_gap, why_unreadable
from matins.store.repository import Repository, text
from matins.store.scripts import encode

_AHEAD = 200  # jobs read at once before their instant, so that planning them does not run past it

EncodedPlan = NewType("EncodedPlan", bytes)  # one job's plan, as the script takes it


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
    rows: list[list[bytes]]

    def read(self, start: int = 0, stop: int | None = None) -> tuple[list[DueJob], list[UnreadableJob]]:
        jobs, unreadable = [], []
        for id, definition, revision, due in self.rows[start:stop]:
            try:
                jobs.append(_due(id, definition, revision, due))
            except ValueError as error:
                unreadable.append(UnreadableJob(text(id), text(revision), why_unreadable(error)))
        return jobs, unreadable


@dataclass(frozen=True, slots=True)
class Fired:
    job_id: str
    run_id: str
    state: str


@dataclass(frozen=True, slots=True)
class FireResult:
    now: int
    in_time: bool  # False if the plans were made for another time, in which case nothing was done
    not_queued: list[Fired]  # recorded as skipped or missed; a worker will tell of the rest


class DueJobs(Repository):
    def due(self, limit: int, lead: int = 0, known: tuple[int, int] = (0, 0)) -> DueBatch:
        """With none due, the jobs of an instant within `lead`, past the `known` instant's first so many."""
        now, micros, next_at, ahead, more, rows = self._call(
            "jobs/due",
            limit=limit,
            limit_ahead=min(limit, _AHEAD),
            lead=lead,
            known={"at": known[0], "count": known[1]},
        )
        return DueBatch(now, micros, next_at or None, bool(ahead), bool(more), rows)

    def fire(
        self, plans: Sequence[EncodedPlan], planned_for: int | None = None, meanwhile: Meanwhile = None
    ) -> FireResult:
        """Plans that were made ahead of time hold for one second from their instant."""
        now, in_time, rows = self._call(
            "jobs/fire", [b"[%b]" % b",".join(plans)], meanwhile, planned_for=planned_for, valid_for=SECOND
        )
        return FireResult(now, bool(in_time), [Fired(*map(text, row)) for row in rows])


def encode_plan(job: DueJob, plan: Plan) -> EncodedPlan:
    fields = {
        "id": job.id,
        "revision": job.revision,
        "due": job.due,
        "name": job.definition.name,
        "times": job.definition.repeat,
        "trigger": plan.trigger,
        "runs": [_encode_run(job, at) for at in plan.runs],
        "gap": encode_gap(job.id, plan.gap),
        "alert": (plan.is_lapse and job.definition.on_missed != "record") or None,
        "next": encode_due(plan.next),
    }
    return EncodedPlan(encode(fields))


def _encode_run(job: DueJob, at: int) -> dict[str, Any]:
    delay = job.definition.jitter and jittered(job.id, job.definition, at).fire_at - at
    return {"id": ids.scheduled_run_id(job.id, at), "at": at, "jitter": delay or None}


def _due(id: bytes, definition: bytes, revision: bytes, due: bytes) -> DueJob:
    if not revision:
        raise ValueError("it has no revision")
    return DueJob(text(id), Definition.model_validate_json(definition), text(revision), int(due))
