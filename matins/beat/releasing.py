"""Queues what has waited long enough: a lane's next rung, a failed run's next attempt, a run whose group has room."""

from matins.backend import Backend

BATCH = 200


class Releasing:
    def __init__(self, backend: Backend) -> None:
        self._messages = backend.store.messages

    def step(self) -> int | None:
        return self._messages.release_due(BATCH)
