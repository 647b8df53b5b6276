"""Runs and their output in the store."""

from codecs import getincrementaldecoder
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from matins.errors import MatinsError
from matins.model.entry import NewEntry
from matins.model.job import Definition
from matins.model.run import FAILED, Output, Result, Run, Trigger
from matins.model.silence import is_silent
from matins.store.entries import encode_entries
from matins.store.jobs import why_unreadable
from matins.store.leases import Lease
from matins.store.part import PAGE, Fields, Part, compress, decoded, decompress, text, with_moments


@dataclass(frozen=True, slots=True)
class ClaimedRun:
    lease: Lease
    run: Run
    job: Definition | None
    problem: str | None = None  # why there is no job


class Runs(Part):
    def request(self, id: str, job_id: str, job: Definition, trigger: Trigger = "manual") -> bool:
        """False if the job is gone."""
        in_line = job.overlap != "allow"
        return bool(
            self._call(
                "request_run", id=id, job_id=job_id, job_name=job.name, trigger=trigger, in_line=in_line
            )
        )

    def claim(self, lease: Lease, *, queue: str, stamp: int, worker: str, length: int) -> ClaimedRun | None:
        answer = self._call(
            "claim_run", id=lease.id, token=lease.token, queue=queue, stamp=stamp, worker=worker, lease=length
        )
        if not answer:
            return None
        _, fields, definition = answer
        run = _run(lease.id, decoded(fields))
        if not definition:
            return ClaimedRun(lease, run, None, "The job was removed.")
        try:
            return ClaimedRun(lease, run, Definition.model_validate_json(definition))
        except ValueError as error:
            return ClaimedRun(lease, run, None, f"The job's record cannot be read: {why_unreadable(error)}")

    def finish(
        self, lease: Lease, result: Result, entries: Sequence[NewEntry], *, only_if_expired: bool = False
    ) -> bool:
        """False if the lease was taken back, in which case nothing is recorded."""
        said = Output(output=result.output, stderr=result.stderr)
        output = compress(said.model_dump_json()) if result.output or result.stderr else b""
        encoded, messages = encode_entries(entries, first_blob=2)
        fields = {
            "state": result.state,
            "exit_code": result.exit_code,
            "error": result.error,
            "silent": 1 if result.state == "ok" and is_silent(result.output) else None,
        }
        answer = self._call(
            "finish_run",
            [output, *messages],
            id=lease.id,
            token=lease.token,
            only_if_expired=only_if_expired,
            fields=fields,
            failed=result.state in FAILED,
            entries=encoded,
        )
        return bool(answer)

    def requeue(self, lease: Lease, *, only_if_expired: bool = False) -> bool:
        return bool(
            self._call("requeue_run", id=lease.id, token=lease.token, only_if_expired=only_if_expired)
        )

    def cancel(self, id: str, reason: str) -> None:
        self._call("cancel_run", id=id, reason=reason)

    def removed_job(self, id: str) -> Definition | None:
        """The job of a run that was under way when the job was removed."""
        [fields] = self._hashes(self._keys.run, [id])
        with suppress(ValueError):
            return Definition.model_validate_json(fields.get("definition", ""))
        return None

    def cancelling(self) -> set[str]:
        with self._redis() as redis:
            return {text(id) for id in redis.smembers(self._keys.cancelling)}

    def append_output(self, lease: Lease, output: tuple[int, bytes], stderr: tuple[int, bytes]) -> None:
        """Each stream is an offset and the bytes that go there."""
        self._call(
            "append_output",
            [output[1], stderr[1]],
            id=lease.id,
            token=lease.token,
            output_at=output[0],
            stderr_at=stderr[0],
        )

    def prune(self, age: int, skip: int) -> int:
        """One batch. Returns the next batch's `skip`, or -1 when there is no more."""
        return int(self._call("prune_runs", age=age, skip=skip))

    def get(self, id: str) -> Run | None:
        [fields] = self._hashes(self._keys.run, [id])
        try:
            return _run(id, fields) if fields else None
        except ValueError as error:
            raise MatinsError(f"The record of run {id} cannot be read: {why_unreadable(error)}") from None

    def newest(self, job_id: str | None = None, page: int = PAGE) -> Iterator[Run]:
        index = self._keys.job_history + job_id if job_id else self._keys.history
        for run_ids in self._pages(index, newest_first=True, size=page):
            for id, fields in zip(run_ids, self._hashes(self._keys.run, run_ids), strict=True):
                with suppress(ValueError):  # pruned since the page was read, or unreadable
                    yield _run(id, fields)

    def output(self, id: str) -> Output:
        """All of a finished run's output, or what a running one has printed so far."""
        keys = self._keys
        with self._redis() as redis:
            final, *live = redis.mget(keys.output + id, keys.live_output + id, keys.live_stderr + id)
        if final:
            try:
                return Output.model_validate_json(decompress(final))
            except ValueError as error:
                raise MatinsError(f"The output of run {id} cannot be read: {why_unreadable(error)}") from None
        # The incremental decoder holds back a character whose last bytes have yet to come.
        output, stderr = (getincrementaldecoder("utf-8")("replace").decode(each or b"") for each in live)
        return Output(output=output, stderr=stderr)


def _run(id: str, fields: Fields) -> Run:
    return Run.model_validate(
        with_moments(fields, "scheduled_for", "started_at", "finished_at", "until") | {"id": id}
    )
