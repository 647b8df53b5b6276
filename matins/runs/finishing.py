"""Ends a run: its record, its entries and its job's incidents, in one step, as the policy decides."""

import logging
from dataclasses import replace
from functools import partial

from matins.core import tracing
from matins.core.errors import StoreUnavailableError
from matins.core.model.entry import NewEntry
from matins.core.model.job import Definition
from matins.core.model.run import FAILED, HOLDING_FAULTS, Result, Run, Session
from matins.core.model.time import millis, moment
from matins.core.settings.live import LiveSettings
from matins.delivery import notices
from matins.delivery.compose import Composer, as_unsent
from matins.runs import rejections
from matins.runs.policy import Decision, PolicyInput, decide, stalled, without_stall
from matins.store import Store
from matins.store.incidents import StoredIncidents
from matins.store.inputs import Leader
from matins.store.leases import Lease
from matins.store.pings import PING_TOKEN
from matins.store.rejections import Rejection
from matins.store.runs import FinishEffects


class Finisher:
    def __init__(self, store: Store, settings: LiveSettings, composer: Composer) -> None:
        self._store, self._settings, self._composer = store, settings, composer

    def finish_run(
        self,
        lease: Lease,
        run: Run,
        job: Definition,
        result: Result,
        *,
        final: bool = False,
        only_if_expired: bool = False,
    ) -> Decision | None:
        """None if the lease was taken back, in which case nothing is recorded."""
        settings, run = self._settings.refresh(), tracing.recorder().in_trace(run)
        # Most runs succeed on a healthy job, so that is tried before anything is read.
        facts, known = PolicyInput(0, job, run, result, [], final=final), StoredIncidents()
        if result.state in FAILED:
            facts, known = self._read(facts)
        while True:
            decision = decide(facts, settings)
            effects = self._effects(facts, decision, known)
            answer = self._store.runs.finish(lease, result, effects, only_if_expired=only_if_expired)
            if answer != "outdated":
                return decision if answer == "recorded" else None
            facts, known = self._read(facts)

    def cancel(self, run_id: str, reason: str) -> None:
        """A failure whose notice waited for a retry is reported now, and a stall ends with the job's last run."""
        store = self._store
        store.runs.cancel(run_id, reason)
        if (run := store.runs.get(run_id)) is None:
            return
        if run.retry_at:
            self.drop_retry(run)
        if run.pinged and not run.finished:  # it has no worker to ask
            store.runs.finish_alone(Lease(run.id, PING_TOKEN), Result("cancelled"))
        while not store.runs.any_unfinished(run.job_id):
            known = store.incidents.of(run.job_id)
            incidents = without_stall(known.incidents, store.now())
            if incidents == known.incidents or store.incidents.replace(run.job_id, known, incidents):
                return

    def drop_retries(self, job_id: str) -> None:
        """End the job's runs that wait for a retry."""
        for run in self._store.runs.retrying(job_id):
            self.drop_retry(run)

    def drop_retry(self, run: Run) -> None:
        """End a run that waits for a retry, as the failure that it is. The notice that had to wait goes out."""
        if self._store.runs.take_retry(lease := Lease(run.id), millis(self._settings.current.worker.lease)):
            self.finish_as_failed(lease, run)

    def finish_as_failed(self, lease: Lease, run: Run, *, only_if_expired: bool = False) -> None:
        """End a run with the failure of its last attempt."""
        runs, stored = self._store.runs, self._store.jobs.get(run.job_id)
        said = runs.output(run.id)
        result = Result(
            run.failed_as,
            said.output,
            said.stderr,
            run.error,
            run.exit_code,
            fault=run.fault,
            session=Session(transcript=said.transcript),
        )
        if stored is None or run.fault in HOLDING_FAULTS:  # the owner of a held job has been told already
            runs.finish_alone(lease, result, only_if_expired=only_if_expired)
        else:
            self.finish_run(
                lease, run, stored.definition, result, final=True, only_if_expired=only_if_expired
            )

    def report_stall(self, run: Run, job: Definition, cause: str) -> bool:
        """Open an incident for a queued run that no worker takes. True if the job's owner is being told."""
        if run.trial:
            return False
        facts, known = self._read(
            PolicyInput(0, job, run, Result("error", error=cause, fault="dispatch"), [])
        )
        decision = stalled(facts, self._settings.current)
        alerts = []
        if decision.alert is not None:
            text = f"Job '{job.name or run.job_id}' cannot start. {cause}"
            alerts = self._composer.notice(job, run, facts.result, "run.stalled", text, str(facts.now))
        recorded = self._store.incidents.replace(run.job_id, known, decision.incidents, run.id, alerts)
        return recorded and bool(alerts)

    def report_rejection(self, rejection: Rejection) -> None:
        """Open, repeat or close the job's incident about a lane's credentials."""
        store, composer, settings = self._store, self._composer, self._settings.current
        known = store.incidents.of(rejection.job_id)
        stored = next(iter(store.jobs.get_many([rejection.job_id])), None)
        run = next(iter(store.runs.get_many([rejection.run_id])), None)
        if not (stored and run):
            store.rejections.report(rejection, known, rejections.closed(known.incidents, rejection))
            return
        job, now = stored.definition, store.now()
        incidents, alert = rejections.noted(
            known.incidents, rejection, job.name, moment(now), settings.policy.cooldown
        )
        alerts = []
        if alert:
            text = notices.rejected(job.name or run.job_id, rejection.target, rejection.answer)
            result = Result("error" if run.state in FAILED else "ok")
            say = partial(
                composer.say, job, run, result, "delivery.rejected", text, which=f"{rejection.lane} {now}"
            )
            others = composer.targets(job, [*job.deliver, *settings.delivery.failure_target])
            usual = say(composer.failure_targets(job))
            alerts = rejections.audible(rejection, usual, say(others), store.rejections.is_rejected)
        store.rejections.report(rejection, known, incidents, alerts)

    def _read(self, facts: PolicyInput) -> tuple[PolicyInput, StoredIncidents]:
        store, job_id = self._store, facts.run.job_id
        stored, known = store.jobs.get(job_id), store.incidents.of(job_id)
        facts = replace(facts, now=store.now(), incidents=known.incidents, state=None)
        if stored:
            # A schedule edit drops a retry, and one that is made while the run is under way does too.
            edited = stored.definition.rule != facts.job.rule
            record = stored.record
            facts = replace(facts, state=record.state, next_occurrence=stored.due, failures=record.failures)
            facts = replace(
                facts, failures_before_resume=stored.failures_before_resume, dead_alert=stored.dead_alert
            )
            facts = replace(facts, final=facts.final or edited, failing=record.last_status in FAILED)
        return facts, known

    def _effects(self, facts: PolicyInput, decision: Decision, known: StoredIncidents) -> FinishEffects:
        effects = partial(
            FinishEffects,
            known=known,
            retry=(decision.retry.at, decision.retry.counter) if decision.retry else None,
            hold_until=decision.hold_until,
            pause=decision.pause,
            hands_on=_handed_on(facts),
            followers_parent=facts.run.traceparent,
            stops=facts.job.stop_if_silent and facts.result.is_silent,
        )
        try:
            if facts.run.trial:
                unsent = [
                    *(facts.result.session or Session()).unsent,
                    *map(as_unsent, self._entries(facts, decision)),
                ]
                return effects(incidents=decision.incidents, unsent=unsent)
            return effects(incidents=decision.incidents, entries=self._entries(facts, decision))
        except StoreUnavailableError:
            raise
        except Exception as error:
            # A fault in the notice must not lose the record. Nobody was told, so the next failure alerts again.
            logging.getLogger("matins").exception("could not make the entries of run %s", facts.run.id)
            untold = [each.model_copy(update={"alerted_at": None}) for each in decision.incidents]
            cause = f"The message of run {facts.run.id} could not be made: {error!r}"
            return effects(incidents=untold, delivery_error=self._settings.masker.everything(cause)[:500])

    def _entries(self, facts: PolicyInput, decision: Decision) -> list[NewEntry]:
        composer, job, run, result = self._composer, facts.job, facts.run, facts.result
        entries = []
        if decision.alert is not None:
            text = notices.failure(job.name or run.job_id, run.id, result, decision.alert)
            entries += composer.notice(job, run, result, "run.failed", text, str(run.attempt))
        if decision.recovered:
            entries += composer.notice(job, run, result, "job.recovered", decision.recovered)
        return entries + composer.results(job, run, result)


def _handed_on(facts: PolicyInput) -> Leader:
    run, result = facts.run, facts.result
    ending = {"state": result.state, "error": result.error, "exit_code": result.exit_code}
    return Leader.model_validate(
        {"run_id": run.id, "job_id": run.job_id, "job_name": facts.job.name, "files": run.files, **ending}
    )
