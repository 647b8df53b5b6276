"""Takes a run from its claim to its finish. Whatever goes wrong in between is a failed run."""

import math
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from matins.core import lifecycle
from matins.core.logs import log
from matins.core.model.base import well_formed
from matins.core.model.job import FEATURES
from matins.core.model.run import FAILED, Output, Result
from matins.core.model.time import format_duration, millis
from matins.core.model.values import START
from matins.core.settings.live import LiveSettings
from matins.delivery.compose import Composer
from matins.delivery.routing import Router
from matins.runs.attempt import Action, Attempt, RunError, StoppedError
from matins.runs.finishing import Finisher
from matins.runs.lost import recover_lost_run
from matins.runs.process.guardian import guardian
from matins.store import Store
from matins.store.lease_renewer import LeaseRenewer
from matins.store.leases import Lease
from matins.store.outage import outage
from matins.store.presence import process_name
from matins.store.runs import ClaimedRun, PassedOver
from matins.worker.overruns import Overruns
from matins.worker.perform import perform

_PASSES_BEFORE_ALERT = 10  # about a minute
_HAND_BACK = 10.0  # seconds to end stopped runs and tell the store


class Worker:
    def __init__(
        self,
        store: Store,
        settings: LiveSettings,
        router: Router,
        composer: Composer,
        renewer: LeaseRenewer,
        actions: Mapping[str, Action],
        stop_consuming: Callable[[], None],
    ) -> None:
        self._store, self._runs, self._settings = store, store.runs, settings
        self._router, self._composer, self._actions = router, composer, actions
        self._finisher = Finisher(store, settings, composer)
        self._renewer, renewer.on_tick = renewer, self._tend
        self._attempts: dict[Lease, Attempt] = {}
        self._draining, self._leaving = threading.Event(), threading.Event()
        self._grace_is_over = False
        self.overruns = Overruns(lambda: not self._attempts, stop_consuming)

    def execute(self, run_id: str, queue: str, stamp: int, free: int = 0) -> Result | None:
        """None if the run was not this worker's to finish. `free` is how many other slots it has."""
        attempt = self.claim(run_id, queue, stamp, free)
        if not isinstance(attempt, Attempt):
            return attempt
        work = partial(perform, self._actions[attempt.action], attempt)
        if attempt.action == "inline" and not attempt.contained:
            return self.overruns.run(attempt, work, partial(self.finish, attempt))
        return self.finish(attempt, work)

    def claim(self, run_id: str, queue: str, stamp: int, free: int = 0) -> Attempt | Result | None:
        """An attempt, which must be finished; or the result of a run that had to end at once; or None."""
        lease, attempt = Lease(run_id), None
        self._renewer.add(lease)  # before the claim, so that a drain waits for one that is under way
        try:
            claimed = self._claim(lease, queue, stamp, free)
            if isinstance(claimed, PassedOver):
                self._report(run_id, claimed)
            if not isinstance(claimed, ClaimedRun):
                return None
            if claimed.job is None:
                result = Result("error", error=claimed.problem)
                outage.retry_while_unavailable(partial(self._runs.finish_alone, lease, result), self._leaving)
                outage.retry_while_unavailable(partial(self._set_aside, claimed.run.job_id), self._leaving)
                return result
            attempt = Attempt(claimed, claimed.job, self._store, self._settings, self._router, self._composer)
        finally:
            if attempt is None:
                self._renewer.remove(lease)
        self._attempts[lease] = attempt
        self._renewer.add(lease, on_refused=partial(attempt.stop, "taken back"))
        if self._draining.is_set():
            self._ask_to_hand_over(attempt)
        if self._grace_is_over:
            attempt.stop("shutdown")
        log.debug("run started", job_id=attempt.run.job_id, run_id=run_id, attempt=attempt.run.attempt)
        return attempt

    def drain(self) -> None:
        """Let the runs in hand finish for the grace period, then end the rest and hand them back."""
        self._draining.set()
        grace = self._settings.current.worker.grace
        if self._attempts:
            log.info("letting runs finish", runs=len(self._attempts), grace=format_duration(millis(grace)))
        for attempt in list(self._attempts.values()):
            self._ask_to_hand_over(attempt)
        finished = self._renewer.let_finish(grace.total_seconds())
        if not finished and lifecycle.must_wait_for_runs(self._settings.current.home):
            log.info("waiting for runs past the grace period", runs=len(self._attempts))
            finished = self._renewer.let_finish(math.inf)
        if not finished:
            self._grace_is_over = True
            for attempt in list(self._attempts.values()):
                attempt.stop("shutdown")
            self._renewer.wait_until_idle(_HAND_BACK)
        self._leaving.set()

    def _ask_to_hand_over(self, attempt: Attempt) -> None:
        """Not a run that must never start twice, nor one that somebody has asked to wait for."""
        waited_for = lifecycle.must_wait_for_runs(self._settings.current.home)
        starts_once = attempt.job.on_lost == "report" or (
            START in attempt.job.approve and not attempt.job.prompt
        )
        attempt.journal.hand_over = not (starts_once or waited_for)

    def cancel(self, run_id: str, reason: str) -> None:
        self._finisher.cancel(run_id, reason)

    def _claim(self, lease: Lease, queue: str, stamp: int, free: int) -> ClaimedRun | PassedOver | None:
        if self._draining.is_set():
            return None
        self._settings.refresh()
        claim = partial(
            self._runs.claim,
            lease,
            queue=queue,
            stamp=stamp,
            worker=process_name(),
            length=self._renewer.length,
            features=[*self._actions, *FEATURES],
            free=free,
        )
        return outage.retry_while_unavailable(claim, self._draining)

    def _set_aside(self, job_id: str) -> None:
        """So that its owner is told. No beat reads a job that has no schedule."""
        for job in self._store.jobs.read([job_id]).unreadable:
            self._store.jobs.set_aside(job)

    def _report(self, run_id: str, passed: PassedOver) -> None:
        """A run that is passed over again and again has no worker with its feature."""
        if passed.times == 1:
            log.info("run left for another worker", run_id=run_id, lacking=passed.feature)
        run = self._runs.get(run_id) if passed.times % _PASSES_BEFORE_ALERT == 0 else None
        if run and (stored := self._store.jobs.get(run.job_id)):
            cause = f"It needs the feature {passed.feature!r}, which its pool's workers lack. Upgrade them."
            self._finisher.report_stall(run, stored.definition, cause)

    def finish(self, attempt: Attempt, work: Callable[[], Result]) -> Result | None:
        """Do the attempt's work, and record how it ended."""
        about = {"job": attempt.job.name, "job_id": attempt.run.job_id, "run_id": attempt.run.id}
        recorded = None
        try:
            result = _result_of(attempt, work)
            # From here on, an outage costs only time: the result is kept until the store takes it.
            if result is None and attempt.journal.pause:
                if outage.retry_while_unavailable(partial(self._pause, attempt), self._leaving):
                    waits = attempt.journal.pause.waits
                    say = log.debug if attempt.run.task else log.info
                    say("run waits" if waits else "run handed over", **about)
                    return (recorded := Result("waiting" if waits else "queued"))
            elif result is None:
                outage.retry_while_unavailable(partial(self._hand_back, attempt), self._leaving)
            elif decision := outage.retry_while_unavailable(
                partial(self._finisher.finish_run, attempt.lease, attempt.run, attempt.job, result),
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
                return (recorded := result)
            log.warning("run left unfinished", **about, reason=attempt.stop_reason or "taken back")
            return None
        finally:
            attempt.trace.end(
                recorded, handed_back=attempt.stop_reason == "shutdown" or bool(attempt.journal.pause)
            )
            del self._attempts[attempt.lease]
            self._renewer.remove(attempt.lease)

    def _pause(self, attempt: Attempt) -> bool:
        pause, lease = attempt.journal.pause, attempt.lease
        if pause and pause.waits:
            said = Output(
                output=attempt.output.text(),
                stderr=attempt.stderr.text(),
                transcript=attempt.session.transcript,
            )
            return self._store.journals.wait(lease, pause.wake_at, said, pause.questions, pause.task)
        if self._runs.requeue(lease, handed_back=True):
            return True
        recover_lost_run(self._store, self._finisher, lease, handed_back=True)  # it is being cancelled
        return False

    def _hand_back(self, attempt: Attempt) -> None:
        if attempt.stop_reason == "shutdown":
            self._save_output(attempt)
            recover_lost_run(self._store, self._finisher, attempt.lease, handed_back=True)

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
            attempt.journal.write_starts()

    def _save_output(self, attempt: Attempt) -> None:
        """So that it can be followed, and is not lost if this worker is."""
        output_at, stderr_at = attempt.saved
        output, stderr = attempt.output.since(output_at), attempt.stderr.since(stderr_at)
        if output or stderr:
            self._runs.append_output(attempt.lease, output, stderr)
            attempt.saved = (_end(output) or output_at, _end(stderr) or stderr_at)
        count, size = attempt.saved_transcript
        if items := attempt.session.transcript[count:]:
            attempt.saved_transcript = (
                count + len(items),
                self._runs.append_transcript(attempt.lease, items, size),
            )


def _end(pieces: list[tuple[int, bytes]]) -> int:
    return max((offset + len(data) for offset, data in pieces), default=0)


def _result_of(attempt: Attempt, work: Callable[[], Result]) -> Result | None:
    """None if the run goes on elsewhere."""
    result: Result | None
    try:
        result = work()
    except RunError as error:
        result = Result(
            "error", error=str(error), exit_code=error.exit_code, fault=error.fault, wait=error.wait
        )
    except StoppedError as stopped:
        limit = format_duration(millis(attempt.job.timeout))
        cause = f"It timed out after {limit}. To allow longer, raise the job's --timeout."
        result = {"timeout": Result("timeout", error=cause), "cancelled": Result("cancelled")}.get(
            stopped.reason
        )
    except Exception as error:
        attempt.stderr.write(traceback.format_exc().encode(errors="replace"))
        result = Result("error", error=f"The worker could not run it: {type(error).__name__}: {error}")
    is_stopped = result and result.state in ("timeout", "cancelled")
    if (pause := attempt.journal.pause) and (pause.task or not is_stopped):  # its next look revokes a task
        result = Result("error", error=pause.failure) if pause.failure else None
    if result is None:
        return None
    cause_shown = result.error and attempt.masker.everything(well_formed(result.error))[:2000]
    output, whole = attempt.output.text(), attempt.output.whole()
    return replace(
        result,
        output=output,
        whole=attempt.long_output
        or (whole if whole != output.encode() and (attempt.followed or result.state == "ok") else None),
        stderr=attempt.stderr.text(),
        error=cause_shown,
        session=attempt.session,
    )
