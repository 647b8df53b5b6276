"""Puts back the jobs that were set aside, once they can be read: after an upgrade, or a repair by hand."""

from contextlib import suppress

from matins.core.logs import log
from matins.core.model.time import MINUTE
from matins.core.schedule.plan import next_due
from matins.store import Store
from matins.store.job_records import UNREADABLE

BATCH = 500


class Reinstating:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._pending: list[str] = []

    def run_once(self) -> int | None:
        self._pending = self._pending or list(self._store.fleet.unreadable_jobs())
        batch, self._pending = self._pending[:BATCH], self._pending[BATCH:]
        for job in self._store.jobs.get_many(batch):
            with suppress(*UNREADABLE):
                next_due(job.id, job.definition, job.due or 0)
                self._store.jobs.reinstate(job)
                log.info("job reinstated", job_id=job.id)
        return 0 if self._pending else MINUTE
