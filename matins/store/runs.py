"""Runs and their output in the store."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from matins.core.errors import BusyError, MatinsError, NotFoundError
from matins.core.model.entry import NewEntry
from matins.core.model.file import File
from matins.core.model.incident import Incident
from matins.core.model.job import Definition
from matins.core.model.run import (
    FAILED,
    MAX_OUTPUT,
    MAX_STDERR,
    Output,
    Result,
    Run,
    Session,
    TranscriptItem,
    Trigger,
    Unsent,
)
from matins.core.tracing import traceparent
from matins.store import live_output
from matins.store.entries import encode_entries
from matins.store.incidents import Incidents, StoredIncidents, encode_change, encode_incidents
from matins.store.inputs import Input, Leader, encode_input, read_input
from matins.store.job_records import why_unreadable
from matins.store.journals import as_begun
from matins.store.leases import Lease
from matins.store.repository import (
    PAGE,
    Fields,
    Repository,
    compress,
    decoded,
    decompress,
    text,
    with_moments,
)

_MOST_EVENTS = 1000  # an outside sender must not be able to fill the store
_ACTIONS = {"manual": "run", "event": "trigger"}  # as the audit trail names them


@dataclass(frozen=True, slots=True)
class ClaimedRun:
    lease: Lease
    run: Run
    job: Definition | None
    problem: str | None = None  # why there is no job
    inputs: Sequence[Input] = ()  # from the runs that this one follows, or its event
    followed: bool = False  # other jobs run after this one
    contained: bool = False  # as an inline function, it may have taken a worker down


@dataclass(frozen=True, slots=True)
class PassedOver:
    """The run is left for a worker that has the feature."""

    feature: str
    times: int


@dataclass(frozen=True, slots=True)
class FinishEffects:
    """What goes with a result."""

    known: StoredIncidents = field(default_factory=StoredIncidents)
    incidents: list[Incident] = field(default_factory=list)
    entries: Sequence[NewEntry] = ()
    retry: tuple[int, str] | None = None  # when, and which of the run's counters it spends
    hold_until: int | None = None
    pause: bool = False
    delivery_error: str | None = None
    hands_on: Leader | None = None  # None starts no follower
    stops: bool = False  # nor does this, but it counts as having come
    unsent: Sequence[Unsent] = ()
    followers_parent: str | None = None  # a traceparent


class Runs(Repository):
    def request(
        self,
        job_id: str,
        job: Definition,
        runs: Mapping[str, int | None],
        trigger: Trigger,
        input: bytes = b"",
        *,
        trial: bool = False,
        args: Mapping[str, Any] | None = None,
        keyed: bool = False,
    ) -> None:
        """Each run's id, with the occurrence that it stands for, if any."""
        listed = [{"id": id, "at": at} for id, at in runs.items()]
        for start in range(0, len(listed), 200):
            more = {
                "trial": 1 if trial else None,
                "args": json.dumps(args) if args else None,
                "keyed": 1 if keyed else None,
                "action": None if start else "trial" if trial else _ACTIONS.get(trigger, trigger),
            }
            self._request(job_id, job, listed[start : start + 200], trigger, input, **more)

    def _request(
        self,
        job_id: str,
        job: Definition,
        runs: list[dict[str, Any]],
        trigger: Trigger,
        input: bytes,
        **more: object,
    ) -> None:
        answer = self._call(
            "runs/request",
            [encode_input(input)] if input else [],
            most=_MOST_EVENTS if trigger == "event" else None,
            runs=runs,
            job_id=job_id,
            job_name=job.name,
            trigger=trigger,
            traceparent=traceparent.of_caller(),
            **more,
        )
        if answer == b"gone":
            raise NotFoundError(f"Job {job_id} has just been removed.")
        if answer == b"backlog":
            raise BusyError(
                f"Job {job_id} is held, because too many of its results are undelivered. Send the event again later."
            )
        if answer == b"full":
            raise BusyError(
                f"Job {job_id} has {_MOST_EVENTS} runs waiting already. Send the event again later."
            )

    def claim(
        self,
        lease: Lease,
        *,
        queue: str,
        stamp: int,
        worker: str,
        length: int,
        features: Iterable[str],
        free: int = 0,
    ) -> ClaimedRun | PassedOver | None:
        """`free` is how many more runs the worker could take just now."""
        answer = self._call(
            "runs/claim",
            id=lease.id,
            token=lease.token,
            queue=queue,
            stamp=stamp,
            worker=worker,
            features=f" {' '.join(features)} ",
            lease=length,
            free=free,
        )
        if not answer:
            return None
        if len(answer) == 2:
            return PassedOver(text(answer[0]), answer[1])
        fields, definition, handed, followed, contained, began = answer
        run = _run(lease.id, decoded(fields))
        if not definition:
            return ClaimedRun(lease, run, None, "The job was removed.")
        try:
            job = as_begun(_definition(definition), began)
            return ClaimedRun(
                lease, run, job, None, [read_input(*each) for each in handed], bool(followed), bool(contained)
            )
        except ValueError as error:
            return ClaimedRun(lease, run, None, f"The job's record cannot be read: {why_unreadable(error)}")

    def finish(
        self, lease: Lease, result: Result, effects: FinishEffects, *, only_if_expired: bool = False
    ) -> str:
        """`recorded`; `refused` if the lease was taken back; or `outdated` if the job's incidents have changed."""
        session = result.session or Session()
        said = Output(
            output=result.output,
            stderr=result.stderr,
            transcript=session.transcript,
            unsent=list(effects.unsent),
        )
        blobs = [
            compress(said.model_dump_json(exclude_defaults=True))
            if said.output or said.stderr or said.transcript or said.unsent
            else b"",
            effects.known.encoded,
            encode_incidents(effects.incidents, effects.known),
            compress(result.seen.model_dump_json()) if result.seen else b"",
            encode_input(result.whole) if result.whole else b"",
        ]
        entries, messages = encode_entries(effects.entries, first_blob=len(blobs) + 1, output=result.output)
        fields = {
            "state": result.state,
            "exit_code": result.exit_code,
            "error": result.error,
            "fault": result.fault,
            "silent": 1 if result.is_silent else None,
            "unchanged": 1 if result.unchanged else None,
            **{
                name: getattr(session, name) or None
                for name in ("model", "response_id", "session_id", "tool_calls")
            },
        }
        return text(
            self._call(
                "runs/finish",
                [*blobs, *messages],
                id=lease.id,
                token=lease.token,
                only_if_expired=only_if_expired,
                fields=fields,
                failed=result.state in FAILED,
                gated=result.gated,
                change=encode_change(effects.incidents, effects.known),
                entries=entries,
                retry={"at": effects.retry[0], "counter": effects.retry[1]} if effects.retry else None,
                hold_until=effects.hold_until,
                pause=effects.pause,
                delivery_error=effects.delivery_error,
                digest=result.digest,
                hands_on=effects.hands_on and effects.hands_on.model_dump_json(exclude_defaults=True),
                stops=effects.stops,
                traceparent=effects.followers_parent,
                output_file=result.whole.sha256 if isinstance(result.whole, File) else None,
            )
        )

    def finish_alone(self, lease: Lease, result: Result, *, only_if_expired: bool = False) -> None:
        """For a run whose job cannot be read: there is nobody to tell, and no policy to apply."""
        [fields] = self._hashes(self._keys.run, [lease.id])
        known = Incidents(self._scripts).of(fields.get("job_id", ""))
        self.finish(lease, result, FinishEffects(known, known.incidents), only_if_expired=only_if_expired)

    def note_side_effect(self, lease: Lease) -> bool:
        """False if the run was taken back."""
        return bool(self._call("runs/note_side_effect", id=lease.id, token=lease.token))

    def send(self, lease: Lease, entries: Sequence[NewEntry]) -> bool:
        """Queue what a running run sends. False if it was taken back."""
        encoded, messages = encode_entries(entries, first_blob=1)
        return bool(self._call("runs/send", messages, id=lease.id, token=lease.token, entries=encoded))

    def take_retry(self, lease: Lease, length: int) -> bool:
        """Take a run that waits for a retry, in order to finish it."""
        return bool(self._call("runs/take_retry", id=lease.id, token=lease.token, lease=length))

    def retrying(self, job_id: str) -> list[Run]:
        """The job's runs that wait for a retry."""
        with self._redis() as redis:
            run_ids = sorted(map(text, redis.smembers(self._keys.job_retries + job_id)))
        return sorted(self.get_many(run_ids), key=lambda run: run.scheduled_for)

    def waiting_ahead(self, job_id: str) -> Run | None:
        """A run that sleeps or asks, and so holds up the job's line."""
        ids = self._read("LRANGE", self._keys.line + job_id, 0, 0)
        ids += self._read("SRANDMEMBER", self._keys.parallel + job_id, 100)
        return next((run for run in self.get_many(list(map(text, ids))) if run.state == "waiting"), None)

    def any_unfinished(self, job_id: str) -> bool:
        keys = self._keys
        places = (keys.line, keys.parallel, keys.held, keys.job_retries)
        with self._redis() as redis:
            return bool(redis.exists(*(place + job_id for place in places)))

    def requeue(self, lease: Lease, *, only_if_expired: bool = False, handed_back: bool = False) -> bool:
        return bool(
            self._call(
                "runs/requeue",
                id=lease.id,
                token=lease.token,
                only_if_expired=only_if_expired,
                handed_back=handed_back,
            )
        )

    def cancel(self, id: str, reason: str) -> None:
        self._call("runs/cancel", id=id, reason=reason)

    def removed_job(self, id: str) -> Definition | None:
        """The job of a run that was under way when the job was removed."""
        [fields] = self._hashes(self._keys.run, [id])
        with suppress(ValueError):
            return Definition.model_validate_json(fields.get("definition", ""))
        return None

    def cancelling(self) -> set[str]:
        return set(self._members(self._keys.cancelling))

    def append_output(
        self, lease: Lease, output: Sequence[live_output.Piece], stderr: Sequence[live_output.Piece]
    ) -> None:
        """What is new in each stream."""
        writes = [
            ({"stream": stream, "at": at}, data)
            for stream, pieces, limit in (("output", output, MAX_OUTPUT), ("stderr", stderr, MAX_STDERR))
            for at, data in live_output.writes(pieces, limit)
        ]
        self._call(
            "runs/append_output",
            [data for _, data in writes],
            id=lease.id,
            token=lease.token,
            writes=[place for place, _ in writes],
        )

    def append_transcript(self, lease: Lease, items: Sequence[TranscriptItem], at: int) -> int:
        """`at` is what the last call returned, or 0."""
        lines = b"".join(item.model_dump_json().encode() + b"\n" for item in items)
        writes = [{"stream": "transcript", "at": at}]
        self._call("runs/append_output", [lines], id=lease.id, token=lease.token, writes=writes)
        return at + len(lines)

    def prune(self, skip: int) -> int:
        """One batch. Returns the next batch's `skip`, or -1 when there is no more."""
        return int(self._call("runs/prune", skip=skip))

    def trim(self, skip: int) -> int:
        """As `prune`, for the runs beyond each job's number."""
        return int(self._call("runs/trim", skip=skip))

    def get(self, id: str) -> Run | None:
        [fields] = self._hashes(self._keys.run, [id])
        try:
            return _run(id, fields) if fields and self._ours([fields.get("job_id", "")], str) else None
        except ValueError as error:
            raise MatinsError(f"The record of run {id} cannot be read: {why_unreadable(error)}") from None

    def newest(self, job_id: str | None = None, page: int = PAGE) -> Iterator[Run]:
        index = self._keys.job_history + job_id if job_id else self._keys.history
        for run_ids in self._pages(index, newest_first=True, size=page):
            yield from self.get_many(run_ids)

    def get_many(self, run_ids: list[str]) -> list[Run]:
        return self._records(self._keys.run, run_ids, _run)

    def output(self, id: str) -> Output:
        """All of a finished run's output, or what a running one has printed so far."""
        keys = self._keys
        with self._redis() as redis:
            final, *live = redis.mget(
                keys.output + id, keys.live_output + id, keys.live_stderr + id, keys.live_transcript + id
            )
        if final:
            try:
                return Output.model_validate_json(decompress(final))
            except ValueError as error:
                raise MatinsError(f"The output of run {id} cannot be read: {why_unreadable(error)}") from None
        output = live_output.read(live[0] or b"", MAX_OUTPUT)
        stderr = live_output.read(live[1] or b"", MAX_STDERR)
        transcript = list(map(TranscriptItem.model_validate_json, (live[2] or b"").splitlines()))
        return Output(output=output, stderr=stderr, transcript=transcript)


def _definition(encoded: bytes) -> Definition:
    """A job's runs share one, unless it has arguments that a function could change in place."""
    job = _known_definition(encoded) if len(encoded) < 4000 else Definition.model_validate_json(encoded)
    flat = all(not isinstance(each, list | dict) for each in job.args.values())
    return job if flat else job.model_copy(update={"args": deepcopy(job.args)})


_known_definition = lru_cache(maxsize=128)(Definition.model_validate_json)


def _run(id: str, fields: Fields) -> Run:
    values = with_moments(
        fields, "scheduled_for", "started_at", "finished_at", "until", "retry_at", "wake_at"
    )
    if waitlist := fields.get("waitlist"):
        values["limit"] = None if waitlist.startswith("pool ") else waitlist.partition(" ")[2]
    elif fields.get("state") == "queued" and not fields.keys() & {"queue", "retry_at", "error"}:
        values["waiting_for"] = "earlier_run"
    priced = "micros" in fields and "unpriced" not in fields
    return Run.model_validate(values | {"id": id, "cost": int(fields["micros"]) / 1e6 if priced else None})
