"""Queues the failed runs whose next attempt is due."""

from matins.backend import Backend

BATCH = 500


class Reruns:
    def __init__(self, backend: Backend) -> None:
        self._runs = backend.store.runs

    def step(self) -> int | None:
        return self._runs.release_reruns(BATCH)
