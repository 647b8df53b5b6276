"""One time, as it is typed or as a clock on the wall shows it."""

import re
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

from matins.core.errors import InputError
from matins.core.model.base import quoted
from matins.core.model.time import instant, rfc3339

NUMERIC_DATE = r"\d{1,4}(?:/\d{1,2}(?:/\d{1,4})?|\.\d{1,2}\.\d{1,4}|-\d{1,2}-\d{1,4})"


def parse_time(text: str, zone: str) -> int:
    """A time with no offset is in `zone`, never in the host's."""
    try:
        when = datetime.fromisoformat(text.strip().upper())
    except ValueError as error:
        if match := re.match(NUMERIC_DATE, text.strip(), re.ASCII):
            numeric_date(match[0])  # for its message, if that is what is wrong
        cause = "" if str(error).startswith("Invalid isoformat") else f" ({error})"
        raise InputError(f"{quoted(text)} is not a time{cause}. Write it like 2027-03-01T09:00.") from None
    return instant_of(when, zone)


def instant_of(when: datetime, zone: str) -> int:
    shown = when.isoformat(timespec="minutes")
    if not 1970 <= when.year <= 9000:
        raise InputError(f"{shown} is out of range. Use a year from 1970 to 9000.")
    if when.tzinfo:
        return instant(when)
    early, late = (when.replace(tzinfo=ZoneInfo(zone), fold=fold) for fold in (0, 1))
    if instant(early) < instant(late):
        raise InputError(
            f"{shown} happens twice in {zone}, as the clocks go back. Write {rfc3339(early)} or {rfc3339(late)}."
        )
    if instant(early) > instant(late):
        nearest = rfc3339(early.astimezone(UTC).astimezone(early.tzinfo))
        raise InputError(f"{shown} does not exist in {zone}, as the clocks go forward. Write {nearest}.")
    return instant(early)


def day_bound(day: date, zone: str, *, last: bool) -> int:
    """The first or the last instant of a day."""
    instant_of(datetime(day.year, 1, 1, tzinfo=UTC), zone)  # checks the year
    midnight = datetime.fromordinal(day.toordinal() + last).replace(tzinfo=ZoneInfo(zone))
    return instant(midnight) - last


def numeric_date(text: str) -> date:
    """`2027/03/04`, or a day and a month in whichever order is the only one possible."""
    parts = re.split(r"[/.-]", text)
    if len(parts) < 3 or 4 not in (len(parts[0]), len(parts[2])):
        raise InputError(f"{quoted(text)} is ambiguous. Write the whole date, year first, as in 2027-03-04.")
    one, two, three = map(int, parts)
    readings = set()
    for year, month, day in (
        [(one, two, three)] if len(parts[0]) == 4 else [(three, one, two), (three, two, one)]
    ):
        try:
            readings.add(date(year, month, day))
        except ValueError:
            continue
    if len(readings) > 1:
        choices = " or ".join(f"{each} for {each.day} {each:%B}" for each in sorted(readings))
        raise InputError(f"{quoted(text)} is ambiguous. Write {choices}.")
    if not readings:
        raise InputError(f"{quoted(text)} is not a time: there is no such day. Write it like 2027-03-01.")
    return readings.pop()
