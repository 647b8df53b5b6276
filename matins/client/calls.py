"""One-off calls. Each is a run of a hidden job, of which there is one for each function and set of options."""

import logging
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import Any

from matins.client.arguments import encoded_args
from matins.client.job_builder import callers_origin
from matins.client.job_writer import new_job
from matins.client.runs import RunMethods
from matins.core.errors import InputError, StoreUnavailableError, about_field
from matins.core.functions import name_of, surroundings
from matins.core.model.base import did_you_mean, quoted
from matins.core.model.ids import derive, new_token
from matins.core.model.job import DEFAULTS, ENQUEUE, NOT_FOR_A_CALL
from matins.core.model.run import Run
from matins.core.model.time import DAY, SECOND, instant, millis, moment, parse_duration
from matins.core.model.values import several
from matins.core.schedule.parse import MANUAL
from matins.core.schedule.times import parse_time
from matins.store.job_records import NewJob
from matins.store.jobs import NewCall

_REMEMBERED_JOBS = 1000
_LONGEST_DELAY = 36_525 * DAY


class CallMethods(RunMethods):
    def enqueue(
        self,
        /,
        function: str | Callable[..., object],
        *,
        args: Mapping[str, Any] | None = None,
        key: str | None = None,
        delay: str | float | timedelta | None = None,
        at: str | datetime | None = None,
        wait: bool = False,
        **options: Any,
    ) -> Run:
        """Call a function once, now or later. It takes `add`'s options, and leaves no job in the list.

        A repeat with the same function, tenant and `key` gives the run that the first call made.
        """
        call = function if isinstance(function, str) else name_of(function)
        if at is not None and delay is not None:
            raise InputError("Give either at or delay, and not both.", field="at")
        encoded, span, job = encoded_args(args), _span(delay), self._hidden_job(call, options)
        id = (
            new_token()
            if key is None
            else derive(ENQUEUE, call, _checked_key(key), *several(job.definition.tenant))
        )
        new = NewCall(id, encoded, _instant(at, job.definition.timezone), span, key is not None)
        try:
            recorded = self._store.jobs.enqueue(job, new)
        except StoreUnavailableError:  # as any other method would have found first
            recorded = self._lookup.open().jobs.enqueue(job, new)
        if wait or recorded is None:
            return self.wait(id) if wait else self.get_run(id)
        due, waits = moment(recorded[0]), recorded[1]
        return Run(
            id=id,
            job_id=job.id,
            job_name=job.definition.name,
            tenant=job.definition.tenant,
            state="waiting" if waits else "queued",
            trigger=ENQUEUE,
            scheduled_for=due,
            waiting_for="time" if waits else None,
            wake_at=due if waits else None,
        )

    def _hidden_job(self, call: str, options: dict[str, Any]) -> NewJob:
        """Checking options takes longer than all the rest, so each set is checked once."""
        origin = callers_origin()
        if job := self._hidden_jobs.get(typed := repr((call, options, origin))):
            return job
        if wrong := [name for name in NOT_FOR_A_CALL if options.get(name) not in (None, "", [])]:
            raise InputError(
                f"{wrong[0]} means nothing for a single call. Remove it, or use add.", field=wrong[0]
            )
        if unknown := sorted(options.keys() - {*DEFAULTS, "tz"}):
            hint = did_you_mean(unknown[0], DEFAULTS, 0.75) or " The function's own arguments go in args={…}."
            raise InputError(f"{quoted(unknown[0])} is not an option.{hint}", field=unknown[0])
        builder = self._writer.builder(now := self._lookup.now())
        fixed = {"call": call, "schedule": MANUAL, "overlap": "allow", "source": ENQUEUE}
        definition = builder.new({"name": call[-200:]} | surroundings(call, options) | fixed, origin)
        for notice in builder.notices:
            logging.getLogger("matins").warning("%s: %s", call, notice)
        job = new_job(derive(definition.model_dump_json())[:12], definition, False, now)
        if len(self._hidden_jobs) >= _REMEMBERED_JOBS:
            self._hidden_jobs.clear()
        return self._hidden_jobs.setdefault(typed, job)


def _checked_key(key: object) -> str:
    if not isinstance(key, str | int) or key == "":
        raise InputError("key: give text that names this call, such as 'report-7'.", field="key")
    return str(key).encode(errors="backslashreplace").decode()


def _span(delay: object) -> int | None:
    if delay is None:
        return None
    try:
        if isinstance(delay, str):
            span = parse_duration(delay)
        else:
            span = millis(delay) if isinstance(delay, timedelta) else round(float(delay) * SECOND)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        span = -1
    if not 0 <= span <= _LONGEST_DELAY:
        raise InputError(
            "delay: give a duration such as '10m', seconds or a timedelta, from 0 to 100 years.",
            field="delay",
        )
    return span


def _instant(at: str | datetime | None, zone: str) -> int | None:
    if isinstance(at, datetime) and at.tzinfo:
        return instant(at)
    with about_field("at"):
        return None if at is None else parse_time(str(at), zone)
