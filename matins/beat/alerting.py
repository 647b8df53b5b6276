"""Tells of what did not happen. All that is found at one time reaches each target as one message."""

from matins.beat.watch import Watch
from matins.core.logs import log
from matins.core.model.lapse import Alert, Lapse
from matins.core.model.run import Result
from matins.core.model.time import MINUTE
from matins.core.settings.live import LiveSettings
from matins.delivery import notices
from matins.delivery.compose import Composer
from matins.runs.lapses import Facts, judge
from matins.store import Store
from matins.store.lapses import WaitingAlerts

BATCH = 50
_PAUSE = 20  # milliseconds
_LONGEST_GATHERING = MINUTE  # a beat that never catches up must still tell


class Alerting:
    def __init__(self, store: Store, settings: LiveSettings, composer: Composer, watch: Watch) -> None:
        self._store, self._settings, self._composer, self._watch = store, settings, composer, watch
        self._gathering_since: int | None = None

    def run_once(self) -> int | None:
        lapses = self._store.lapses.due(BATCH)
        for lapse in lapses:
            self._look(lapse)
        if not (waiting := self._store.lapses.waiting()):
            self._gathering_since = None
            return 0 if len(lapses) == BATCH else None
        now = self._store.now()
        self._gathering_since = self._gathering_since or now
        more_to_come = len(lapses) == BATCH or (self._store.fleet.next_due() or now) < self._watch.since
        if more_to_come and abs(now - self._gathering_since) <= _LONGEST_GATHERING:
            return 0 if lapses else _PAUSE
        self._tell(waiting, now)
        return 0

    def _look(self, lapse: Lapse) -> None:
        store, policy = self._store, self._settings.refresh().policy
        stored, known = store.jobs.get(lapse.job_id), store.incidents.of(lapse.job_id)
        job = stored.definition if stored else store.jobs.remains_of(lapse.job_id)
        run = next(iter(store.runs.get_many([lapse.run_id])), None)
        facts = Facts(
            lapse, job, stored.record if stored else None, run, known.incidents, lapse.at < self._watch.since
        )
        verdict = judge(facts, policy)
        targets = self._composer.failure_targets(job) if verdict.alert else []
        if (
            store.lapses.report(lapse, known, verdict.incidents, verdict.again, verdict.alert, targets)
            and targets
        ):
            log.warning(f"job {lapse.kind}", job_id=lapse.job_id)

    def _tell(self, waiting: WaitingAlerts, now: int) -> None:
        store, composer, targets = self._store, self._composer, [waiting.target]
        if waiting.count != 1:
            text = notices.lapses(waiting.alerts, waiting.count)
            store.lapses.tell(
                waiting, composer.own_notice("jobs.lapsed", text, targets, now) * bool(waiting.count)
            )
            return
        [alert] = waiting.alerts
        self._tell_of_its_end(alert)
        type, text = f"job.{alert.kind}", notices.lapse(alert)
        stored, runs = store.jobs.get(alert.job_id), store.runs.get_many([alert.run_id])
        if stored and runs:
            entries = composer.say(stored.definition, runs[0], Result("error"), type, text, targets, str(now))
            store.lapses.tell(waiting, entries, alert.run_id)
        else:
            store.lapses.tell(
                waiting, composer.own_notice(type, text, targets, now, alert.job_id, alert.job_name)
            )

    def _tell_of_its_end(self, alert: Alert) -> None:
        """It is told by itself, and so its recovery is no flood."""
        known = self._store.incidents.of(alert.job_id)
        incidents = [
            each.model_copy(update={"summarized": False}) if each.kind == alert.kind else each
            for each in known.incidents
        ]
        self._store.incidents.replace(alert.job_id, known, incidents)
