"""Narrows a list of runs by time and by text."""

import math
from contextlib import suppress
from datetime import date, datetime, timedelta

from matins.core.errors import InputError, about_field
from matins.core.model.base import quoted
from matins.core.model.rule import OnceRule
from matins.core.model.run import Run
from matins.core.model.time import instant, millis, parse_duration
from matins.core.schedule.parse import parse_schedule
from matins.core.schedule.times import day_bound, parse_time
from matins.store import Store
from matins.store.pages import Span

When = str | date | timedelta


def moment_meant(typed: When, now: int, zone: str, field: str) -> int:
    """A span is that long ago. A date alone takes in its whole day."""
    if isinstance(typed, timedelta):
        return now - millis(typed)
    text = typed.isoformat() if isinstance(typed, date | datetime) else str(typed).strip()
    with suppress(ValueError):
        return now - parse_duration(text.removesuffix(" ago"))
    with suppress(ValueError):
        return day_bound(date.fromisoformat(text), zone, last=field == "until")
    with suppress(InputError):
        return parse_time(text, zone)
    with about_field(field):
        raise InputError(
            f"{field}: write a span such as 24h or 30d, a date such as 2027-03-01, or a time such as 2027-03-01T09:00."
        )


def moment_ahead(typed: When, now: int, zone: str, field: str) -> int:
    """A span is from now. A date alone is the start of that day."""
    text = typed.isoformat() if isinstance(typed, date) else str(typed).strip()
    at = now + millis(typed) if isinstance(typed, timedelta) else None
    with suppress(ValueError):
        at = at or now + parse_duration(text)
    with suppress(InputError):
        at = at or parse_time(text, zone)
    with suppress(InputError):
        at = at or (rule.at if isinstance(rule := parse_schedule(text, zone, now), OnceRule) else None)
    if at is None:
        raise InputError(
            f"{field}: write a span such as 2h, a time such as 2027-03-01T09:00, or words such as 'tomorrow at 9'.",
            field=field,
        )
    if at <= now:
        raise InputError(
            f"{field}: {quoted(text)} is not in the future in {zone}. Give a later time.", field=field
        )
    return at


class Search:
    def __init__(
        self, store: Store, now: int, zone: str, since: When | None, until: When | None, grep: str | None
    ) -> None:
        self._runs, self._words = store.runs, (grep or "").casefold()
        self._since = moment_meant(since, now, zone, "since") if since else -math.inf
        self._until = moment_meant(until, now, zone, "until") if until else math.inf
        if self._until < self._since:
            raise InputError("until comes before since. Swap them.", field="until")

    @property
    def span(self) -> Span:
        since, until = (None if math.isinf(each) else int(each) for each in (self._since, self._until))
        return since, until

    def matches(self, run: Run) -> bool:
        if instant(run.until or run.scheduled_for) < self._since or instant(run.scheduled_for) > self._until:
            return False
        if not self._words or self._words in (run.error or "").casefold():
            return True
        said = self._runs.output(run.id)
        return any(
            self._words in each.casefold()
            for each in (said.output, said.stderr, *(file.name for file in run.files))
        )
