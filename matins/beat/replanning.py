"""Plans everything again after the store's clock has gone back. Each step is safe to repeat, so any beat may."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from matins.core.model.time import instant
from matins.core.schedule.plan import Gap, gap_between
from matins.core.schedule.replan import replan
from matins.core.schedule.timeline import timeline
from matins.store import Store
from matins.store.job_records import UNREADABLE, StoredJob

BATCH = 50
_RUNS_READ = 1000


class Replanning:
    def __init__(self, store: Store, lease: int) -> None:
        self._store, self._clock, self._lease = store, store.clock, lease
        self._step: str | None = None
        self._jobs: Iterator[StoredJob] = iter(())

    def run_once(self) -> int | None:
        known, self._step = self._step, None  # so that a pass which fails starts over
        if not (step := self._clock.step_back()):
            return None
        if step != known:
            if self._clock.pull_in(self._lease):
                return 0
            self._jobs = self._store.jobs.all()
        batch = list(islice(self._jobs, BATCH))
        self._clock.lift_holds([job.id for job in batch if job.record.held_until])
        for job in batch:
            with suppress(*UNREADABLE):  # it is set aside when it falls due
                self._replan(job)
        if len(batch) < BATCH:
            self._clock.replanned(step)
        self._step = step
        return 0

    def _replan(self, job: StoredJob | None) -> None:
        while job and job.record.state != "paused" and not _used_up(job):
            now = self._store.now()
            plan = replan(job.id, job.definition, job.due, job.fired_since, now)
            if not plan or self._clock.replan(job, plan, self._gaps_ahead(job, now)):
                return
            job = self._store.jobs.get(job.id)

    def _gaps_ahead(self, job: StoredJob, now: int) -> dict[str, Gap | None]:
        """What has yet to come was not missed."""
        line = timeline(job.definition.rule, job.definition.timezone)
        return {
            run.id: gap_between(line, instant(run.scheduled_for), now, run.error or "")
            for run in islice(self._store.runs.newest(job.id), _RUNS_READ)
            if run.state == "missed" and instant(run.until or run.scheduled_for) > now
        }


def _used_up(job: StoredJob) -> bool:
    times = job.definition.repeat
    return times is not None and job.record.repeat.completed >= times
