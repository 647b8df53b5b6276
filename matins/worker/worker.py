"""Takes a run from its claim to its finish. Whatever goes wrong in between is a failed run."""

import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from matins.backend import Backend
from matins.logs import log
from matins.model.base import well_formed
from matins.model.run import FAILED, Result
from matins.model.time import format_duration, millis
from matins.policy.conclude import conclude
from matins.roles.consuming import let_finish
from matins.roles.keeper import Keeper
from matins.roles.lost import take_back
from matins.roles.patience import outage
from matins.roles.presence import process_name
from matins.store.leases import Lease
from matins.store.runs import ClaimedRun
from matins.worker.attempt import Attempt, RunError, StoppedError
from matins.worker.guardian import guardian
from matins.worker.overruns import Overruns
from matins.worker.perform import perform

_HAND_BACK = 10.0  # seconds to end stopped runs and tell the store


class Worker:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._runs = backend, backend.store.runs
        self._keeper = Keeper(backend, "run", on_tick=self._tend)
        self._attempts: dict[Lease, Attempt] = {}
        self._draining, self._leaving = threading.Event(), threading.Event()
        self._grace_is_over = False
        self.overruns = Overruns(idle=lambda: not self._attempts)

    def execute(self, run_id: str, queue: str, stamp: int) -> Result | None:
        """None if the run was not this worker's to finish."""
        lease, attempt = Lease(run_id), None
        self._keeper.hold(lease)  # before the claim, so that a drain waits for one that is under way
        try:
            claimed = self._claim(lease, queue, stamp)
            if claimed is None:
                return None
            if claimed.job is None:
                result = Result("error", error=claimed.problem)
                outage.outlast(partial(self._runs.finish_alone, lease, result), self._leaving)
                return result
            attempt = Attempt(self._backend, lease, claimed.run, claimed.job, claimed.input)
        finally:
            if attempt is None:
                self._keeper.release(lease)

        self._attempts[lease] = attempt
        self._keeper.hold(lease, on_refused=partial(attempt.stop, "taken back"))
        if self._grace_is_over:
            attempt.stop("shutdown")
        log.debug("run started", job_id=attempt.run.job_id, run_id=run_id, attempt=attempt.run.attempt)
        work = partial(perform, attempt)
        if attempt.job.inline:
            return self.overruns.fenced(attempt, work, partial(self._conclude, attempt))
        return self._conclude(attempt, work)

    def drain(self) -> None:
        """Let the runs in hand finish for the grace period, then end the rest and hand them back."""
        self._draining.set()
        grace = self._backend.settings.worker.grace
        if self._attempts:
            log.info("letting runs finish", runs=len(self._attempts), grace=format_duration(millis(grace)))
        if not let_finish(self._keeper, grace.total_seconds()):
            self._grace_is_over = True
            for attempt in list(self._attempts.values()):
                attempt.stop("shutdown")
            self._keeper.wait_until_idle(_HAND_BACK)
        self._leaving.set()

    def _claim(self, lease: Lease, queue: str, stamp: int) -> ClaimedRun | None:
        if self._draining.is_set():
            return None
        self._backend.refresh()
        claim = partial(
            self._runs.claim,
            lease,
            queue=queue,
            stamp=stamp,
            worker=process_name(),
            length=self._keeper.length,
            groups=self._backend.settings.concurrency_groups,
        )
        return outage.outlast(claim, self._draining)

    def _conclude(self, attempt: Attempt, work: Callable[[], Result]) -> Result | None:
        about = {"job": attempt.job.name, "job_id": attempt.run.job_id, "run_id": attempt.run.id}
        try:
            result = _result_of(attempt, work)
            # From here on, an outage costs only time: the result is kept until the store takes it.
            if result is None:
                outage.outlast(partial(self._hand_back, attempt), self._leaving)
            elif decision := outage.outlast(
                partial(conclude, self._backend, attempt.lease, attempt.run, attempt.job, result),
                self._leaving,
            ):
                say = log.warning if result.state in FAILED else log.info
                took = round(time.monotonic() - attempt.started, 3)
                say(
                    "run to be retried" if decision.retry else "run finished",
                    state=result.state,
                    **about,
                    seconds=took,
                    error=result.error,
                )
                return result
            log.warning("run left unfinished", **about, reason=attempt.stop_reason or "taken back")
            return None
        finally:
            del self._attempts[attempt.lease]
            self._keeper.release(attempt.lease)

    def _hand_back(self, attempt: Attempt) -> None:
        if attempt.stop_reason == "shutdown":
            self._save_output(attempt)
            take_back(self._backend, attempt.lease, "Its worker was stopped.", only_if_expired=False)

    def _tend(self) -> None:
        attempts = list(self._attempts.values())
        for attempt in attempts:
            if attempt.time_left <= 0:
                attempt.stop("timeout")
        guardian.revive()
        cancelled = self._runs.cancelling() if attempts else set()
        for attempt in attempts:
            if attempt.run.id in cancelled:
                attempt.stop("cancelled")
        for attempt in attempts:
            self._save_output(attempt)

    def _save_output(self, attempt: Attempt) -> None:
        """So that it can be followed, and is not lost if this worker is."""
        output_at, stderr_at = attempt.saved
        output, stderr = attempt.output.since(output_at), attempt.stderr.since(stderr_at)
        if output or stderr:
            self._runs.append_output(attempt.lease, (output_at, output), (stderr_at, stderr))
            attempt.saved = (output_at + len(output), stderr_at + len(stderr))


def _result_of(attempt: Attempt, work: Callable[[], Result]) -> Result | None:
    """None if the run goes on elsewhere."""
    try:
        result = work()
    except RunError as error:
        result = Result(
            "error", error=str(error), exit_code=error.exit_code, fault=error.fault, wait=error.wait
        )
    except StoppedError as stopped:
        if stopped.reason not in ("timeout", "cancelled"):
            return None
        limit = format_duration(millis(attempt.job.timeout))
        cause = f"It timed out after {limit}. To allow longer, raise the job's --timeout."
        result = Result("timeout", error=cause) if stopped.reason == "timeout" else Result("cancelled")
    except Exception as error:
        attempt.stderr.write(traceback.format_exc().encode(errors="replace"))
        result = Result("error", error=f"The worker could not run it: {type(error).__name__}: {error}")
    cause_shown = result.error and attempt.masker.everything(well_formed(result.error))[:2000]
    return replace(
        result,
        output=attempt.output.text(),
        stderr=attempt.stderr.text(),
        error=cause_shown,
        session=attempt.session,
    )
