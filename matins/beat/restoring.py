"""Puts back the jobs that were set aside, once they can be read: after an upgrade, or a repair by hand."""

from contextlib import suppress

from matins.backend import Backend
from matins.errors import InputError
from matins.logs import log
from matins.model.time import MINUTE
from matins.schedule.plan import next_due
from matins.store.job_records import StoredJob

BATCH = 500


class Restoring:
    def __init__(self, backend: Backend) -> None:
        self._store = backend.store
        self._pending: list[str] = []

    def step(self) -> int | None:
        self._pending = self._pending or list(self._store.fleet.unreadable_jobs())
        batch, self._pending = self._pending[:BATCH], self._pending[BATCH:]
        for job in self._store.jobs.get_many(batch):
            if isinstance(job, StoredJob):
                with suppress(InputError, ValueError, LookupError, ArithmeticError):
                    next_due(job.id, job.definition, job.due or 0)
                    self._store.jobs.restore(job)
                    log.info("job restored", job_id=job.id)
        return 0 if self._pending else MINUTE
