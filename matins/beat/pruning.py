"""Drops old runs, and hidden jobs that have none left. The limit on their number is kept as they finish."""

from matins.core.model.time import MINUTE
from matins.store import Store

_REST_FOR_EACH = 10  # milliseconds


class Pruning:
    def __init__(self, store: Store) -> None:
        self._runs, self._jobs, self._limits = store.runs, store.jobs, store.limits
        self._skip = 0

    def run_once(self) -> int | None:
        skipped, following = self._skip, self._runs.prune(self._skip)
        self._skip = max(following, 0)
        if following >= 0 or self._jobs.remove_unused_hidden():
            return 0
        self._jobs.finish_moves()  # of a client that died in the middle
        limits = self._limits.read()
        # Each pass walks over the old runs that still wait, so with many of those it is made more seldom.
        return max(min(MINUTE, limits.keep_for), skipped * _REST_FOR_EACH) if limits else None
