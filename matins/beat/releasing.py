"""Queues what has waited long enough: a lane's next rung, a failed run's next attempt, a run whose group has room."""

from matins.runs.finishing import Finisher
from matins.store import Store

BATCH = 200


class Releasing:
    def __init__(self, store: Store, finisher: Finisher) -> None:
        self._store, self._finisher = store, finisher

    def run_once(self) -> int | None:
        released = self._store.queues.release_due(BATCH)
        for run in self._store.runs.get_many(released.superseded) if released.superseded else ():
            if stored := self._store.jobs.get(run.job_id):
                self._finisher.drop_retry(run, stored.definition)
        return released.wait
