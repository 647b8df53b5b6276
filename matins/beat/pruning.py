"""Drops old runs. The limit on their number is kept as they finish."""

from matins.backend import Backend
from matins.model.time import MINUTE, millis


class Pruning:
    def __init__(self, backend: Backend) -> None:
        self._runs = backend.store.runs
        self._age = millis(backend.settings.store.keep_for)
        self._skip = 0

    def step(self) -> int | None:
        following = self._runs.prune(self._age, self._skip)
        self._skip = max(following, 0)
        return 0 if following >= 0 else min(MINUTE, self._age)
