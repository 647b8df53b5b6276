"""Carries out a decision: the run's end, its entries and its job's incidents, in one step."""

import logging
from dataclasses import replace
from functools import partial
from itertools import islice

from matins.backend import Backend
from matins.errors import StoreUnavailableError
from matins.model.entry import NewEntry
from matins.model.job import Definition
from matins.model.run import FAILED, Result, Run, Session
from matins.model.time import millis
from matins.policy.decide import Decision, Facts, decide, stalled
from matins.results import notices
from matins.store.incidents import Health
from matins.store.job_records import StoredJob
from matins.store.leases import Lease
from matins.store.runs import Ending


def conclude(
    backend: Backend,
    lease: Lease,
    run: Run,
    job: Definition,
    result: Result,
    *,
    final: bool = False,
    only_if_expired: bool = False,
) -> Decision | None:
    """None if the lease was taken back, in which case nothing is recorded."""
    backend.refresh()
    store = backend.store
    # Most runs succeed on a healthy job, so that is tried before anything is read.
    facts, health = Facts(0, job, run, result, [], final=final), Health()
    if result.state in FAILED:
        facts, health = _read(backend, facts)
    while True:
        decision = decide(facts, backend.settings)
        ending = _ending(backend, facts, decision, health)
        answer = store.runs.finish(lease, result, ending, only_if_expired=only_if_expired)
        if answer != "outdated":
            return decision if answer == "recorded" else None
        facts, health = _read(backend, facts)


def drop_reruns(backend: Backend, job_id: str, job: Definition) -> None:
    """End the job's runs that wait for a retry. The notice that each was holding back goes out."""
    runs = backend.store.runs
    for run in islice(runs.newest(job_id), 500):
        if run.retry_at and runs.seize(lease := Lease(run.id), millis(backend.settings.worker.lease)):
            said = runs.output(run.id)
            fault = run.fault if run.fault == "unreachable" else None  # a hold is not renewed
            result = Result(
                run.failed_as,
                said.output,
                said.stderr,
                run.error,
                run.exit_code,
                fault=fault,
                session=Session(steps=said.transcript),
            )
            if run.recoveries:  # its owner has been told already
                runs.finish_alone(lease, result)
            else:
                conclude(backend, lease, run, job, result, final=True)


def report_stall(backend: Backend, run: Run, job: Definition, cause: str) -> bool:
    """True if the job's owner is being told."""
    facts, health = _read(backend, Facts(0, job, run, Result("error", error=cause, fault="dispatch"), []))
    if any(each.kind == "dispatch" and facts.run.id == each.run_id for each in health.incidents):
        counted = [
            each.model_copy(update={"count": each.count - (each.kind == "dispatch")})
            for each in health.incidents
        ]
        facts = replace(facts, incidents=counted)  # the same run, seen again
    decision = stalled(facts, backend.settings)
    alerts = []
    if decision.alert is not None:
        text = f"Job '{job.name or run.job_id}' cannot start. {cause}"
        alerts = backend.composer.notice(job, run, facts.result, "run.stalled", text, str(facts.now))
    recorded = backend.store.incidents.replace(run.job_id, health, decision.incidents, run.id, alerts)
    return recorded and bool(alerts)


def _read(backend: Backend, facts: Facts) -> tuple[Facts, Health]:
    store, job_id = backend.store, facts.run.job_id
    stored, health = store.jobs.get(job_id), store.incidents.of(job_id)
    facts = replace(facts, now=store.now(), incidents=health.incidents, state=None)
    if isinstance(stored, StoredJob):
        # A schedule edit drops a re-run, and one that is made while the run is under way does too.
        edited = stored.definition.rule != facts.job.rule
        record = stored.record
        facts = replace(facts, state=record.state, next_occurrence=stored.due, failures=record.failures)
        facts = replace(facts, final=facts.final or edited, failing=record.last_status in FAILED)
    return facts, health


def _ending(backend: Backend, facts: Facts, decision: Decision, health: Health) -> Ending:
    ending = partial(
        Ending,
        health=health,
        retry=(decision.retry.at, decision.retry.counter) if decision.retry else None,
        hold_until=decision.hold_until,
        pause=decision.pause,
    )
    try:
        return ending(incidents=decision.incidents, entries=_entries(backend, facts, decision))
    except StoreUnavailableError:
        raise
    except Exception as error:
        # A fault in the notice must not lose the record. Nobody was told, so the next failure alerts again.
        logging.getLogger("matins").exception("could not make the entries of run %s", facts.run.id)
        untold = [each.model_copy(update={"alerted_at": None}) for each in decision.incidents]
        cause = backend.masker.everything(f"The message of run {facts.run.id} could not be made: {error!r}")
        return ending(incidents=untold, delivery_error=cause[:500])


def _entries(backend: Backend, facts: Facts, decision: Decision) -> list[NewEntry]:
    composer, job, run, result = backend.composer, facts.job, facts.run, facts.result
    entries = []
    if decision.alert is not None:
        text = notices.failure(job.name or run.job_id, run.id, result, decision.alert)
        entries += composer.notice(job, run, result, "run.failed", text, str(run.attempt))
    if decision.recovered:
        entries += composer.notice(job, run, result, "job.recovered", decision.recovered)
    return entries + composer.results(job, run, result)
