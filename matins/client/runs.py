"""Starting, stopping and reading runs."""

import math
import time
from collections import deque
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from itertools import islice
from typing import Any

from matins.client.arguments import Tags, check_state, encoded_args, first, tags_in
from matins.client.base import ClientBase
from matins.client.lookup import Lookup, refuse_hidden
from matins.client.search import When
from matins.core.errors import InputError, MatinsError, about_field
from matins.core.model import ids
from matins.core.model.job import Definition
from matins.core.model.rule import ManualRule
from matins.core.model.run import MAX_WHOLE, Output, Run, RunFilter, Trigger
from matins.core.schedule.line import occurrences
from matins.core.schedule.timeline import carried_back, timeline
from matins.core.schedule.times import day_bound, parse_time
from matins.store.job_records import StoredJob
from matins.store.pages import each_page
from matins.store.repository import PAGE

_MOST_BACKFILLED = 1000


class RunMethods(ClientBase):
    def run(
        self,
        job: str,
        *,
        wait: bool = False,
        trial: bool = False,
        input: str | bytes | None = None,
        args: Mapping[str, Any] | None = None,
        key: str | None = None,
    ) -> Run:
        """Run a job now, even a paused one. Its schedule and repeat count stay as they are.

        A `trial` sends nothing, and changes nothing about the job. `args` are added to the job's own.
        A repeat with the same `key` gives the run that the first call made.
        """
        stored = self._lookup.stored(job)
        given = input.encode(errors="replace") if isinstance(input, str) else input or b""
        _check_request(stored.definition, given, args)
        run = request_run(self._lookup, stored, "manual", key, given, trial=trial, args=args)
        return self.wait(run.id) if wait else run

    def backfill(self, job: str, start: str | datetime, end: str | datetime) -> list[Run]:
        """Run a job for each of its occurrences from `start` to `end`, both included, oldest first and in turn."""
        stored, runs = self._lookup.stored(job), self._store.runs
        definition = runnable(stored)
        with about_field("from"):
            first_at = parse_time(str(start), definition.timezone)
        with about_field("to"):
            last_at = parse_time(str(end), definition.timezone)
        if not first_at <= last_at <= self._lookup.now():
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
            hint = [] if times else rest_of_last_day(definition, str(end), self._lookup.now())
            raise InputError(" ".join([f"That range holds {held}.", *hint]), field="to")
        token = ids.new_token()
        wanted: dict[str, int | None] = {ids.requested_run_id(stored.id, f"{token} {at}"): at for at in times}
        runs.request(stored.id, definition, wanted, "backfill")
        return runs.get_many(list(wanted))

    def get_run(self, run_id: str) -> Run:
        return self._lookup.run(run_id)

    def runs(
        self,
        job: str | None = None,
        *,
        state: RunFilter | None = None,
        limit: int | None = None,
        since: When | None = None,
        until: When | None = None,
        grep: str | None = None,
        tag: Tags = None,
        tenant: str | None = None,
    ) -> list[Run]:
        """A job's runs, or everyone's, newest first. `grep` is text in a run's output or error, in any letter case.

        The state `failed` stands for `error`, `timeout` and `lost`.
        """
        check_state(state, RunFilter)
        lookup, tags = self._lookup_within(tenant), tags_in(tag)
        store, job_id, search = lookup.open(), lookup.history_id(job), lookup.search(since, until, grep)
        size = PAGE if search else min(max(limit or PAGE, 1), PAGE)
        pages = each_page(lambda window: store.pages.runs(window, job_id, state, tags=tags), size)
        found = (run for ids in pages for run in store.runs.get_many(ids))
        return first(filter(search.matches, found) if search else found, limit)

    def wait(self, run_id: str, *, timeout: float | None = None) -> Run:
        """The run once it has finished, or as it stands after `timeout` seconds."""
        return deque(self._watch(run_id, timeout), maxlen=1)[0]

    def cancel(self, run_id: str) -> Run:
        """Cancel a queued or waiting run, or ask a running one's worker to end it and all its processes."""
        run = self.get_run(run_id)
        if run.finished and run.state != "cancelled":
            raise MatinsError(f"Run {run.id} has already ended ({run.state}), so there is nothing to cancel.")
        self._finisher.cancel(run.id, "It was cancelled on request.")
        return self.get_run(run.id)

    def output(self, run_id: str) -> Output:
        """What a run printed; for a running one, so far."""
        return self._store.runs.output(self.get_run(run_id).id)

    def follow(self, run_id: str) -> Iterator[Output]:
        """What a run prints, in pieces as it comes, until the run ends."""
        return (new for _, new in self._watch_output(run_id) if new)

    def _watch_output(self, run_id: str) -> Iterator[tuple[Run, Output | None]]:
        seen = Output()
        for run in self._watch(run_id):
            said = self._store.runs.output(run.id)
            # A run that has woken prints the same again, until it is past its sleep.
            if run.wakes:
                said = Output(
                    output=_further(said.output, seen.output), stderr=_further(said.stderr, seen.stderr)
                )
            yield run, said.since(seen)
            seen = said

    def _watch(self, run_id: str, timeout: float | None = None) -> Iterator[Run]:
        """The run, again and again, until it has finished or the time is up."""
        for pause in pauses(timeout):
            if self._do_the_work:
                self._do_the_work()
            run = self.get_run(run_id)
            yield run
            if run.finished or self._do_the_work:
                return
            time.sleep(pause)


def pauses(timeout: float | None) -> Iterator[float]:
    """The seconds to rest after each look at a run. The last look comes once the time is up."""
    pause, deadline = 0.01, time.monotonic() + (math.inf if timeout is None else timeout)
    while (left := deadline - time.monotonic()) > 0:
        yield min(pause, left)
        pause = min(pause * 1.5, 0.2)
    yield 0


def _further(text: str, seen: str) -> str:
    return seen if seen.startswith(text) else text


def rest_of_last_day(job: Definition, end: str, now: int) -> list[str]:
    """A date alone ends a backfill as the day begins, while as a job's `end` it takes in the whole day."""
    try:
        day = date.fromisoformat(end.strip())
    except ValueError:
        return []
    left_out = timeline(carried_back(job.rule), job.timezone).after(parse_time(end, job.timezone))
    if left_out is None or left_out > min(now, day_bound(day, job.timezone, last=True)):
        return []
    return [
        f"The range ends at 00:00 on {day}, so the rest of that day is left out. To take it in, end at {day}T23:59:59."
    ]


def runnable(stored: StoredJob) -> Definition:
    if stored.definition.expect_ping:
        raise InputError(
            f"Job {stored.id} runs elsewhere, and only expects pings. See `matins ping-url {stored.id}`."
        )
    return stored.definition


def _check_request(job: Definition, input: object, args: object) -> None:
    if not isinstance(input, bytes) or len(input) > MAX_WHOLE:
        raise InputError(f"input: give text or bytes, of up to {MAX_WHOLE >> 20} MiB.", field="input")
    if args and not (job.call or job.task):
        raise InputError(
            "args: only a job with a function or a task takes them. Use the input.", field="args"
        )
    encoded_args(args)


def request_run(
    lookup: Lookup,
    stored: StoredJob,
    trigger: Trigger,
    key: str | None = None,
    input: bytes = b"",
    *,
    trial: bool = False,
    args: Mapping[str, Any] | None = None,
) -> Run:
    """A repeat of a request with a `key` gives the run that the first one made."""
    refuse_hidden(stored)
    id = ids.requested_run_id(stored.id, "trial " * trial + str(key or ids.new_token()))
    lookup.open().runs.request(
        stored.id,
        runnable(stored),
        {id: None},
        trigger,
        input,
        trial=trial,
        args=args,
        keyed=bool(key) and trigger == "manual",
    )
    return lookup.run(id)
