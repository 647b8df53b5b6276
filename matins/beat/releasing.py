"""Queues what has waited long enough: a lane's next rung, a retry, a held job's events, a run whose limit has room."""

from matins.runs.finishing import Finisher
from matins.store import Store

BATCH = 200


class Releasing:
    def __init__(self, store: Store, finisher: Finisher) -> None:
        self._store, self._finisher = store, finisher

    def run_once(self) -> int | None:
        released = self._store.queues.release_due(BATCH)
        for run in self._store.runs.get_many(released.dropped) if released.dropped else ():
            self._finisher.drop_retry(run)
        return released.wait
