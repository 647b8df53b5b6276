"""What becomes of a run whose worker will not finish it."""

from matins.core import tracing
from matins.core.logs import log
from matins.core.model.run import Result, Run
from matins.runs.finishing import Finisher
from matins.runs.pings import end_unheard_run
from matins.store import Store
from matins.store.leases import Lease

MAX_ATTEMPTS = 3


def recover_lost_run(store: Store, finisher: Finisher, lease: Lease, *, handed_back: bool = False) -> None:
    """Queue the run for another attempt, or end it and tell its owner.

    Either its lease has run out, or its worker has `handed_back` the run in a clean stop, which costs it no attempt.
    """
    cause = "Its worker was stopped." if handed_back else "Its worker died or went silent."
    only_if_expired = not handed_back
    run = store.runs.get(lease.id)
    if run is None or run.state != "running":
        return
    if run.pinged:
        end_unheard_run(store, finisher, lease, run)
        return
    if run.seized:  # no worker had it: whoever was dropping its retry has died
        finisher.finish_as_failed(lease, run, only_if_expired=only_if_expired)
        return
    stored = store.jobs.get(run.job_id)
    job = stored.definition if stored else store.runs.removed_job(run.id)
    cancelled = run.id in store.runs.cancelling()
    about = {"job_id": run.job_id, "run_id": run.id, "attempt": run.attempt, "cause": cause}

    if job is None or stored is None:
        why_not = "its job is gone"
    elif job.on_lost == "report" and not run.task:  # to look for a task's end again repeats nothing
        why_not = "the job's on-lost is 'report'"
    elif job.on_lost is None and run.has_side_effects:
        why_not = "its outside agent may have had effects"
    elif not handed_back and run.lost_attempts + 1 >= MAX_ATTEMPTS:
        why_not = f"that was the last of {MAX_ATTEMPTS} attempts"
    elif store.runs.requeue(lease, only_if_expired=only_if_expired, handed_back=handed_back):
        log.warning("run queued again", **about)
        _trace_loss(run, handed_back)
        return
    elif run.id in store.runs.cancelling():
        cancelled, why_not = True, "it was cancelled"
    else:
        return  # the worker has renewed or finished after all

    said = store.runs.output(run.id)
    error = f"{cause} It may have done some of its work, and is not run again: {why_not}."
    result = Result("cancelled" if cancelled else "lost", said.output, said.stderr, error)
    if job is None:
        store.runs.finish_alone(lease, result, only_if_expired=only_if_expired)
    if job is None or finisher.finish_run(lease, run, job, result, only_if_expired=only_if_expired):
        log.error("run lost", **about)
        _trace_loss(run, handed_back)


def _trace_loss(run: Run, handed_back: bool) -> None:
    if not handed_back:  # or its worker is there to end the span
        tracing.recorder().record_lost(run)
