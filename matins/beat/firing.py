"""Fires the jobs that are due."""

from matins.backend import Backend
from matins.beat.watch import Watch
from matins.errors import InputError
from matins.logs import log
from matins.schedule.plan import Plan, plan
from matins.store.job_records import UnreadableJob, why_unreadable
from matins.store.jobs import DueJob

BATCH = 200  # which keeps one script well under 50 ms


class Firing:
    def __init__(self, backend: Backend, watch: Watch) -> None:
        self._jobs, self._watch = backend.store.jobs, watch

    def step(self) -> int | None:
        batch = self._jobs.due(BATCH)
        self._watch.tick(batch.now)
        plans: list[tuple[DueJob, Plan]] = []
        size = 0
        for job in batch.jobs:
            if size >= BATCH:  # catching up can make many runs of one job
                break
            if isinstance(job, UnreadableJob):
                self._set_aside(job)
                continue
            try:
                decided = plan(job.id, job.definition, job.due, batch.now, self._watch.since)
            except (InputError, ValueError, LookupError, ArithmeticError) as error:
                self._set_aside(UnreadableJob(job.id, job.revision, why_unreadable(error)))
                continue
            plans.append((job, decided))
            size += max(len(decided.runs), 1)
        for fired in self._jobs.fire(plans) if plans else []:
            log.info(f"occurrence {fired.state}", job_id=fired.job_id, run_id=fired.run_id)
        if batch.jobs:
            return 0
        return None if batch.next_at is None else batch.next_at - batch.now

    def _set_aside(self, job: UnreadableJob) -> None:
        if self._jobs.set_aside(job):
            log.error("job set aside: it cannot be read", job_id=job.id, reason=job.reason)
