"""Queues the lanes whose next rung has come."""

from matins.backend import Backend

BATCH = 500


class Retries:
    def __init__(self, backend: Backend) -> None:
        self._entries = backend.store.entries

    def step(self) -> int | None:
        return self._entries.release_turns(BATCH)
