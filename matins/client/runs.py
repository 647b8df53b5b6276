"""Starting, stopping and reading runs."""

import math
import shlex
import time
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from matins.client.base import ClientBase, check_state, first, reference
from matins.errors import InputError, MatinsError, NotFoundError, naming
from matins.model import ids
from matins.model.base import quoted
from matins.model.rule import ManualRule
from matins.model.run import Output, Run, RunState, Trigger
from matins.schedule.line import occurrences
from matins.schedule.timeline import carried_back, timeline
from matins.schedule.times import parse_time
from matins.store.job_records import StoredJob
from matins.store.part import PAGE

_MOST_BACKFILLED = 1000


class RunMethods(ClientBase):
    def run(self, job: str, *, wait: bool = False) -> Run:
        """Run a job now, even a paused one. Its schedule and repeat count stay as they are."""
        run = self._request(self._stored(job), "manual")
        return self.wait(run.id) if wait else run

    def backfill(self, job: str, start: str | datetime, end: str | datetime) -> list[Run]:
        """Run a job for each of its occurrences from `start` to `end`, both included, oldest first and in turn."""
        stored, runs = self._stored(job), self._backend.store.runs
        definition = stored.definition
        with naming("from"):
            first_at = parse_time(str(start), definition.timezone)
        with naming("to"):
            last_at = parse_time(str(end), definition.timezone)
        if not first_at <= last_at <= self._now():
            raise InputError(
                "A backfill's range must be in the past, with its start before its end.", field="to"
            )
        if isinstance(definition.rule, ManualRule):
            raise InputError("That job has no schedule, and so no past occurrences. Use `matins run`.")
        rule = carried_back(definition.rule)
        times = list(
            islice(
                occurrences(timeline(rule, definition.timezone), first_at - 1, last_at), _MOST_BACKFILLED + 1
            )
        )
        if not 0 < len(times) <= _MOST_BACKFILLED:
            held = f"over {_MOST_BACKFILLED} occurrences. Narrow it" if times else "no occurrence. Widen it"
            raise InputError(f"That range holds {held}.", field="to")
        token = ids.new_token()
        wanted: dict[str, int | None] = {ids.requested_run_id(stored.id, f"{token} {at}"): at for at in times}
        runs.request(stored.id, definition, wanted, "backfill")
        return runs.get_many(list(wanted))

    def get_run(self, run_id: str) -> Run:
        if found := self._open().runs.get(reference(run_id).lower()):
            return found
        jobs, typed = self._backend.store.jobs, reference(run_id)
        if jobs.get(typed) or jobs.named(typed):
            raise NotFoundError(
                f"{quoted(typed)} is a job, and a run's id is needed. `matins runs {shlex.quote(typed)}` lists them."
            )
        raise NotFoundError(f"There is no run {quoted(typed)}. `matins runs` shows the ones that are kept.")

    def runs(
        self, job: str | None = None, *, state: RunState | None = None, limit: int | None = None
    ) -> list[Run]:
        """A job's runs, or everyone's, newest first."""
        check_state(state, RunState)
        job_id = self._history_id(job)
        newest = self._backend.store.runs.newest(job_id, page=PAGE if state else min(limit or PAGE, PAGE))
        return first((run for run in newest if state in (None, run.state)), limit)

    def wait(self, run_id: str, *, timeout: float | None = None) -> Run:
        """The run once it has finished, or as it stands after `timeout` seconds."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        return next(run for run in self._watch(run_id) if run.finished or time.monotonic() >= deadline)

    def cancel(self, run_id: str) -> Run:
        """Cancel a queued run, or ask a running one's worker to end it and all its processes."""
        run = self.get_run(run_id)
        if run.finished and run.state != "cancelled":
            raise MatinsError(f"Run {run.id} has already ended ({run.state}), so there is nothing to cancel.")
        self._backend.store.runs.cancel(run.id, "It was cancelled on request.")
        return self.get_run(run.id)

    def output(self, run_id: str) -> Output:
        """What a run printed; for a running one, so far."""
        return self._backend.store.runs.output(self.get_run(run_id).id)

    def follow(self, run_id: str) -> Iterator[Output]:
        """What a run prints, in pieces as it comes, until the run ends."""
        seen = Output()
        for run in self._watch(run_id):
            said = self._backend.store.runs.output(run.id)
            if new := said.since(seen):
                yield new
            seen = said

    def _run_or_latest(self, run_or_job: str) -> Run:
        """For a job, its latest run that a worker has taken."""
        store, typed = self._open(), reference(run_or_job)
        if store.runs.get(typed.lower()) or not (store.jobs.get(typed.lower()) or store.jobs.named(typed)):
            return self.get_run(typed)
        if latest := next((run for run in store.runs.newest(self._find(typed).id, 20) if run.attempt), None):
            return latest
        raise NotFoundError(
            f"Job {quoted(typed)} has not run yet. To run it: matins run {shlex.quote(typed)} --wait"
        )

    def _request(self, stored: StoredJob, trigger: Trigger, key: str | None = None, input: str = "") -> Run:
        """A repeat of a request with a `key` gives the run that the first one made."""
        id = ids.requested_run_id(stored.id, key or ids.new_token())
        self._backend.store.runs.request(stored.id, stored.definition, {id: None}, trigger, input)
        return self.get_run(id)

    def _watch(self, run_id: str) -> Iterator[Run]:
        pause = 0.01
        while True:
            run = self.get_run(run_id)
            yield run
            if run.finished:
                return
            time.sleep(pause)
            pause = min(pause * 1.5, 0.2)
