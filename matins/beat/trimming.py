"""Drops the runs that a lowered limit no longer keeps, without waiting for each job's next run."""

from matins.core.model.time import SECOND
from matins.store import Store


class Trimming:
    def __init__(self, store: Store) -> None:
        self._runs, self._limits = store.runs, store.limits
        self._trimmed_to: tuple[int, int] | None = None
        self._skip = -1

    def run_once(self) -> int | None:
        if self._skip < 0:
            limits = self._limits.read()
            if not limits or (limits.keep_runs, limits.keep_failures) == self._trimmed_to:
                return 5 * SECOND
            self._trimmed_to, self._skip = (limits.keep_runs, limits.keep_failures), 0
        self._skip = self._runs.trim(self._skip)
        return 0
