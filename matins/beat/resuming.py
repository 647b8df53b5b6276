"""Resumes the jobs that were paused until a time."""

from matins.core.logs import log
from matins.store import Store
from matins.store.job_changes import plan_change

BATCH = 100


class Resuming:
    def __init__(self, store: Store) -> None:
        self._jobs = store.jobs

    def run_once(self) -> int | None:
        jobs, wait = self._jobs.to_resume(BATCH)
        for job in jobs:
            # As of the pause's end, so that an occurrence since then is not lost if the beat is late.
            change = plan_change(job, job.definition, False, (job.resume_at or 0) - 1)
            if self._jobs.update(job, change.job, lift_hold=change.lifts_hold):
                log.info("job resumed", job=job.definition.name, job_id=job.id)
        return 0 if jobs else wait if wait is None else min(wait, 1000)
