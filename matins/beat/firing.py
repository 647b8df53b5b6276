"""Fires the jobs that are due.

The next instant's jobs are planned in the second before it, so that only the store's own step is left when it comes.
Such a plan is a shortcut and no more: whatever it misses, or the store refuses, is found due and planned afresh.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import zip_longest

from matins.beat.watch import Watch
from matins.core.logs import log
from matins.core.model.time import SECOND
from matins.core.schedule.pings import plan_lateness
from matins.core.schedule.plan import plan
from matins.store import Store
from matins.store.firing import DueBatch, DueJob, EncodedPlan, encode_plan
from matins.store.job_records import UNREADABLE, UnreadableJob, why_unreadable
from matins.store.pings import history_of, new_run

BATCH = 200  # which keeps one script well under 50 ms
LEAD = SECOND
_READ, _PART = 1000, 100  # due jobs in one round, and in each of its scripts
_SPARE = 3  # milliseconds at the end of a wait that are slept here, since the loop's own sleep is not exact


@dataclass(slots=True)
class _Coming:
    at: int = 0  # by the store's clock
    opens: float = 0.0  # the same instant by ours
    read: int = 0
    plans: list[EncodedPlan] = field(default_factory=list)


class _Part:
    """Some of the jobs that are due, for one script."""

    def __init__(self, batch: DueBatch, start: int, watching_since: int) -> None:
        self._batch, self._start, self._since = batch, start, watching_since
        self._is_planned = False
        self.plans: list[EncodedPlan] = []
        self.unreadable: list[UnreadableJob] = []
        self.late_pings: list[DueJob] = []
        self.is_cut = False  # catching up can make many runs of one job, and the rest are then read again

    def plan(self) -> None:
        if self._is_planned:
            return
        self._is_planned, runs = True, 0
        jobs, self.unreadable = self._batch.read(self._start, self._start + _PART)
        for job in jobs:
            if runs >= BATCH:
                self.is_cut = True
                return
            if job.definition.expect_ping:
                self.late_pings.append(job)
                continue
            try:
                decided = plan(job.id, job.definition, job.due, self._batch.now, self._since)
            except UNREADABLE as error:
                self.unreadable.append(UnreadableJob(job.id, job.revision, why_unreadable(error)))
                continue
            self.plans.append(encode_plan(job, decided))
            runs += max(len(decided.runs), 1)


class Firing:
    def __init__(self, store: Store, watch: Watch, timer: Callable[[], float] = time.monotonic) -> None:
        self._store, self._watch, self._timer = store, watch, timer
        self._coming = _Coming()

    def run_once(self) -> int | None:
        if self._coming.plans and (self._coming.opens - self._timer()) * SECOND <= _SPARE:
            self._fire_planned()
            return 0
        batch = self._store.firing.due(_READ, LEAD, (self._coming.at, self._coming.read))
        self._watch.tick(batch.now)
        if batch.next_at is not None and batch.ahead:
            self._plan_ahead(batch, batch.next_at)
            spare = _SPARE if self._coming.plans else 0
            return 0 if batch.more else max(batch.next_at - batch.now - spare, 0)
        if batch.rows:
            self._fire_due(batch)
            return 0
        return None if batch.next_at is None else batch.next_at - batch.now - LEAD

    def _fire_due(self, batch: DueBatch) -> None:
        """Each part is planned while the store fires the one before it."""
        parts = [_Part(batch, start, self._watch.since) for start in range(0, len(batch.rows), _PART)]
        for part, following in zip_longest(parts, parts[1:]):
            part.plan()
            for unreadable in part.unreadable:
                self._set_aside(unreadable)
            for job in part.late_pings:
                self._note_late_ping(job, batch.now)
            if part.plans:
                self._fire(part.plans, meanwhile=following.plan if following else None)
            if part.is_cut:
                return

    def _note_late_ping(self, due: DueJob, now: int) -> None:
        """Its run begins with its lease over, and so is ended by the rescue."""
        read = self._store.jobs.read([due.id])
        for unreadable in read.unreadable:
            self._set_aside(unreadable)
        for job in read.readable:
            if (job.revision, job.due) != (due.revision, due.due):
                continue
            history = history_of(job)
            try:
                late = plan_lateness(job.id, job.definition, due.due, now, self._watch.since, history)
            except UNREADABLE as error:
                self._set_aside(UnreadableJob(job.id, job.revision, why_unreadable(error)))
                continue
            self._store.pings.record(job, late, history, new_run(job, due.due, now) if late.late else None)

    def _plan_ahead(self, batch: DueBatch, at: int) -> None:
        if self._coming.at != at:
            self._coming = _Coming(at)
        self._coming.opens = self._timer() + (at - batch.now - batch.micros / 1000) / SECOND
        self._coming.read += len(batch.rows)
        for job in batch.read()[0]:
            # What is out of the ordinary is left until it is due.
            if not (job.definition.max_lateness or job.definition.expect_ping):
                try:
                    decided = plan(job.id, job.definition, job.due, at, self._watch.since)
                except UNREADABLE:
                    continue
                if decided.runs == [job.due]:
                    self._coming.plans.append(encode_plan(job, decided))

    def _fire_planned(self) -> None:
        coming = self._coming
        time.sleep(max(coming.opens - self._timer(), 0))
        plans, coming.plans = coming.plans[:BATCH], coming.plans[BATCH:]
        if not self._fire(plans, planned_for=coming.at):
            self._coming = _Coming()

    def _fire(
        self,
        plans: list[EncodedPlan],
        planned_for: int | None = None,
        meanwhile: Callable[[], None] | None = None,
    ) -> bool:
        result = self._store.firing.fire(plans, planned_for, meanwhile)
        self._watch.tick(result.now)
        for fired in result.not_queued:
            log.info(f"occurrence {fired.state}", job_id=fired.job_id, run_id=fired.run_id)
        return result.in_time

    def _set_aside(self, job: UnreadableJob) -> None:
        if self._store.jobs.set_aside(job):
            log.error("job set aside: it cannot be read", job_id=job.id, reason=job.reason)
