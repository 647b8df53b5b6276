"""Opens an incident for a run that no worker takes. The run stays queued."""

from collections.abc import Iterator

from matins.beat.watch import Watch
from matins.core.logs import log
from matins.core.model.queues import DELIVERIES, pool_of, worker_command
from matins.core.model.time import humanize, millis
from matins.core.settings.live import LiveSettings
from matins.runs.finishing import Finisher
from matins.store import Store

BATCH = 20


class Stalls:
    def __init__(self, store: Store, settings: LiveSettings, finisher: Finisher, watch: Watch) -> None:
        self._store, self._settings, self._finisher, self._watch = store, settings, finisher, watch
        self._lease = millis(settings.current.worker.lease)
        self._looked_until: dict[str, int] = {}  # by queue: each waiting run is looked at only now and then
        self._since = 0
        self._pending: Iterator[tuple[str, str]] | None = None

    def run_once(self) -> int | None:
        if self._watch.unbroken_for < self._lease:  # the workers get as long to show themselves
            return None
        pending, self._pending = self._pending or self._stalled(), None
        for _ in range(BATCH):
            if (found := next(pending, None)) is None:
                return self._lease
            self._report(*found)
        self._pending = pending
        return 0

    def _stalled(self) -> Iterator[tuple[str, str]]:
        store, policy = self._store, self._settings.refresh().policy
        survey = store.queues.survey()
        if abs(survey.now - self._since) > millis(policy.cooldown) // 20:
            self._since, self._looked_until = survey.now, {}
        backlogs = [each for each in survey.backlogs if each.queue != DELIVERIES]
        served = {pool for role in store.fleet.roles() for pool in role.pools} if backlogs else set()
        for backlog in backlogs:
            pool, limit = pool_of(backlog.queue), millis(policy.longest_wait)
            cause = (
                f"Its run has waited over {humanize(limit)} for a worker of the pool {pool!r}. Add workers."
            )
            if pool not in served:
                limit = min(limit, 4 * self._lease)  # long enough for a worker to restart
                cause = f"No worker serves the pool {pool!r}. Start one with `{worker_command(pool)}`."
            after, until = self._looked_until.get(backlog.queue, 0), survey.now - limit
            yield from ((run_id, cause) for run_id in store.queues.waiting(backlog.queue, after, until))
            self._looked_until[backlog.queue] = max(after, until)

    def _report(self, run_id: str, cause: str) -> None:
        store = self._store
        run = store.runs.get(run_id)
        stored = store.jobs.get(run.job_id) if run else None
        if run and stored and self._finisher.report_stall(run, stored.definition, cause):
            log.warning("run stalled", job_id=run.job_id, run_id=run.id, cause=cause)
