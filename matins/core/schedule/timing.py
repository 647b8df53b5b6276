"""A job's schedule, zone, dates and quiet hours, read together."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import islice
from typing import Any, Self
from zoneinfo import ZoneInfo

from matins.core.errors import InputError, about_field
from matins.core.model.base import Model, quoted
from matins.core.model.rule import BoundedRule, ManualRule, Rule
from matins.core.model.time import Moment, moment
from matins.core.schedule.calendar import holiday_place
from matins.core.schedule.describe import describe
from matins.core.schedule.line import occurrences
from matins.core.schedule.parse import parse_schedule
from matins.core.schedule.timeline import timeline
from matins.core.schedule.times import day_bound, parse_time
from matins.core.schedule.zones import split_zone, zone_name

BOUNDS = ("start", "end", "quiet_hours", "holidays", "skip_dates")


class Preview(Model):
    description: str
    times: list[Moment]


@dataclass(frozen=True, slots=True)
class Bounds:
    start: int | None
    end: int | None
    quiet: list[tuple[int, int]]
    holidays: str | None
    skipped: list[date]

    @classmethod
    def read(cls, options: Mapping[str, Any], zone: str) -> Self:
        start, end, quiet = _edge(options, "start", zone), _edge(options, "end", zone), []
        if start is not None and end is not None and end < start:
            raise InputError("The end comes before the start. Swap them.", field="end")
        if text := options.get("quiet_hours"):
            from matins.core.schedule.words.clock import quiet_hours

            with about_field("quiet_hours"):
                quiet = quiet_hours(text)
        with about_field("holidays"):
            holidays = holiday_place(place) if (place := options.get("holidays")) else None
        with about_field("skip_dates"):
            skipped = sorted({_whole_date(each.strip(), "") for each in options.get("skip_dates") or ()})
        return cls(start, end, quiet, holidays, skipped)

    def around(self, rule: Rule) -> Rule:
        if (self.start, self.end) == (None, None) and not (self.quiet or self.holidays or self.skipped):
            return rule
        if isinstance(rule, ManualRule):
            raise InputError(
                "Dates and quiet hours bound a schedule, and this job has none. Drop them.", field="schedule"
            )
        return BoundedRule(
            rule=rule,
            start=self.start,
            end=self.end,
            quiet=self.quiet,
            holidays=self.holidays,
            skipped=self.skipped,
        )


def zone_named_in(schedule: object) -> str | None:
    """As in `daily at 9 Europe/Berlin`."""
    return _zone_in(schedule[:1000]) if isinstance(schedule, str) else None


@lru_cache(maxsize=4096)
def _zone_in(schedule: str) -> str | None:
    with about_field("schedule"):
        parts = re.split(r"[;\n]", schedule)
        return next(filter(None, (split_zone(part.strip())[1] for part in parts)), None)


def preview(options: Mapping[str, Any], zone: str, after: int, count: int) -> Preview:
    """What `add` would make of these options. `zone` serves if they name none."""
    with about_field("timezone"):
        zone = zone_name(options.get("timezone") or zone_named_in(options["schedule"]) or zone)
    bounds = Bounds.read(options, zone)
    with about_field("schedule"):
        rule = bounds.around(parse_schedule(options["schedule"], zone, after, bounds.start))
    return preview_of(rule, zone, after, count)


def preview_of(rule: Rule, zone: str, after: int, count: int) -> Preview:
    coming = islice(occurrences(timeline(rule, zone), after), count)
    return Preview(description=describe(rule, zone), times=[moment(at, ZoneInfo(zone)) for at in coming])


def _edge(options: Mapping[str, Any], name: str, zone: str) -> int | None:
    """A date alone takes in its whole day."""
    if not (text := options.get(name)):
        return None
    with about_field(name):
        if re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[Tt ][0-9]", text := text.strip()):
            return parse_time(text, zone)
        return day_bound(_whole_date(text, ", or 2027-03-01T09:00"), zone, last=name == "end")


def _whole_date(text: str, alternative: str) -> date:
    from matins.core.schedule.words.clauses import read_clauses
    from matins.core.schedule.words.spelling import evened

    # With its year, since it is read again at each edit.
    said = read_clauses(evened(text), date.min) if re.search(r"[0-9]{4}", text) else None
    if not (said and said.day and said.day.year > 999 and list(said.words) == ["day"]):
        raise InputError(f"{quoted(text)} is not a whole date. Write it like 2027-03-01{alternative}.")
    return said.day
