"""Runs' journals: their steps, and the values of those that have finished."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from matins.core.errors import MatinsError, NotFoundError
from matins.core.model.job import Definition
from matins.core.model.run import Output, SentTask
from matins.core.tracing import traceparent
from matins.store.leases import Lease
from matins.store.questions import NewQuestion, encode_questions
from matins.store.repository import Repository, compress, text

_KEPT_FROM_JOB = ("prompt", "args", "approve")


@dataclass(slots=True)
class StoredStep:
    id: str  # GROUP.NUMBER, where steps of one name in one place are a group
    order: int
    name: str  # as it is shown
    parent: str = ""  # the id of the step that it is inside
    arguments: str = ""  # a digest
    state: str = "running"
    attempts: int = 0
    error: str = ""
    shown: str = ""  # the start of its value
    during: str = ""  # another thread's step that was under way, and that it may be inside
    follows: bool = False  # the thread that took the step before it took this one
    unordered: bool = False  # others of its group may begin before it on a replay
    once: bool = False  # if it is cut off, it is not run again
    unknown: bool = False  # that has happened
    is_heading: bool = False  # it has no work of its own, and ends at once: others are counted under it
    wake_at: int = 0  # of a sleep; for a question, about when it expires
    sleeps_before: int = 0  # how many sleeps and questions the run had begun when this failed
    started_at: int = 0
    finished_at: int = 0

    @property
    def group(self) -> str:
        return self.id.rpartition(".")[0]

    def is_settled(self, sleeps: int) -> bool:
        """Whether a replay gets its outcome. So it is with a failure that the run went on past, and into a sleep."""
        return self.state == "ok" or (self.state == "error" and self.sleeps_before < sleeps)


_NAMES = {each.name for each in fields(StoredStep)}
_WRITTEN = [each.name for each in fields(StoredStep) if each.name not in ("id", "started_at", "finished_at")]


class Journals(Repository):
    def steps(self, run_id: str) -> list[StoredStep]:
        return self.read(run_id, values=False)[0]

    def read(self, run_id: str, *, values: bool = True) -> tuple[list[StoredStep], dict[str, bytes]]:
        """Its steps, in the order in which they first began; and their values, by id."""
        found: dict[str, dict[str, bytes]] = {"steps": {}, "values": {}}
        cursors = {"steps": "0", "values": "0" if values else None}
        while any(cursors.values()):
            pages = self._call("reads/journal", id=run_id, **cursors)
            for name, (cursor, flat) in zip(found, pages, strict=True):
                found[name].update(zip(map(text, flat[::2]), flat[1::2], strict=True))
                cursors[name] = None if cursor == b"0" else text(cursor)
        try:
            steps = [_step(id, encoded) for id, encoded in found["steps"].items()]
        except (ValueError, TypeError, AttributeError) as error:
            raise MatinsError(f"The steps of run {run_id} cannot be read: {error}") from None
        return sorted(steps, key=lambda step: step.order), found["values"]

    def write(self, lease: Lease, step: StoredStep, value: bytes, ago: int, job: Definition | None) -> bool:
        """False if the run was taken back. `job` comes with an attempt's first write."""
        encoded = json.dumps(
            {name: each for name in _WRITTEN if (each := getattr(step, name))}, separators=(",", ":")
        )
        arguments = {
            "step": step.id,
            "ago": ago,
            "ended": step.state != "running",
            "is_first": job is not None,
        }
        blobs = [encoded.encode(), value, _began(job) if job else b""]
        return bool(self._call("runs/write_step", blobs, id=lease.id, token=lease.token, **arguments))

    def wait(
        self,
        lease: Lease,
        wake_at: int | None,
        said: Output,
        questions: Sequence[NewQuestion] = (),
        task: SentTask | None = None,
    ) -> bool:
        printed = compress(said.model_dump_json(exclude_defaults=True)) if said != Output() else b""
        encoded, messages = encode_questions(questions, first_blob=2)
        until = {"wake_at": wake_at, "questions": encoded, "task": task and task.model_dump_json()}
        return bool(self._call("runs/wait", [printed, *messages], id=lease.id, token=lease.token, **until))

    def retry(self, old_id: str, id: str, job_name: str | None, dropped: list[str]) -> None:
        answer = self._call(
            "runs/retry",
            id=id,
            old=old_id,
            job_name=job_name,
            dropped=dropped,
            traceparent=traceparent.of_caller(),
        )
        if answer == b"gone":
            raise NotFoundError(f"Run {old_id} is no longer kept whole, or its job has been removed.")
        if answer == b"no input":
            raise MatinsError(f"The input of run {old_id} has not been kept, so it cannot be retried.")


def _began(job: Definition) -> bytes:
    if not (job.prompt or job.call or job.approve):
        return b""
    return json.dumps([job.action, job.model_dump(mode="json", include={*_KEPT_FROM_JOB})]).encode()


def as_begun(job: Definition, began: bytes) -> Definition:
    """With the prompt and the arguments that a run began with, unless its job now does another kind of thing.

    It keeps its approvals in any case, or an edit would turn a rejection into a go-ahead.
    """
    if not began:
        return job
    action, kept = json.loads(began)
    same = action == job.action or {action, job.action} == {"call", "inline"}
    approve = list(dict.fromkeys([*kept["approve"], *job.approve]))
    return job.model_copy(update=(kept if same else {}) | {"approve": approve})


def _step(id: str, encoded: bytes) -> StoredStep:
    started, finished, rest = encoded.split(b" ", 2)
    known: dict[str, Any] = {name: value for name, value in json.loads(rest).items() if name in _NAMES}
    return StoredStep(id=id, started_at=int(started), finished_at=int(finished), **known)
