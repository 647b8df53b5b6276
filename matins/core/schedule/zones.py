"""Time zones, and the stretches of time between their clock changes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from matins.core.errors import InputError
from matins.core.model.base import did_you_mean, quoted

LAST_YEAR = 9998

_DAY = 86_400
# The database has a few of these as zones with no summer time, which is rarely what people mean.
_ABBREVIATIONS = {
    "EST EDT ET": "America/New_York",
    "CST CDT CT": "America/Chicago, Asia/Shanghai or America/Havana",
    "MST MDT MT": "America/Denver or America/Phoenix",
    "PST PDT PT": "America/Los_Angeles or Asia/Manila",
    "IST": "Asia/Kolkata, Europe/Dublin or Asia/Jerusalem",
    "BST": "Europe/London or Asia/Dhaka",
    "CEST": "Europe/Berlin or another city's zone",
    "AEST AEDT": "Australia/Sydney or Australia/Brisbane",
    "JST": "Asia/Tokyo",
}
_AREAS = "AFRICA AMERICA ANTARCTICA ARCTIC ASIA ATLANTIC AUSTRALIA EUROPE INDIAN PACIFIC ETC US"


@cache
def _names() -> dict[str, str]:
    return {name.casefold(): name for name in available_timezones() - {"localtime", "Factory"}}


@lru_cache(maxsize=1024)
@lru_cache(maxsize=256)
def zone_name(typed: str) -> str:
    """The database's spelling of a zone, in whatever letter case it was typed."""
    text = typed.strip()
    for abbreviations, choices in _ABBREVIATIONS.items():
        if text.upper() in abbreviations.split():
            raise InputError(f"{quoted(text)} is an abbreviation, not a time zone. Use {choices}.")
    if re.fullmatch(r"UTC|[A-Z][a-z]+(/[A-Z][a-z]+(_[A-Z][a-z]+)*)", text):
        with suppress(LookupError, OSError):  # the usual spelling, without the cost of listing every zone
            return ZoneInfo(text).key
    folded = text.casefold().replace(" ", "_")
    if name := _names().get(folded):
        return name
    cities = [name for key, name in sorted(_names().items()) if key.endswith(f"/{folded}")]
    hint = f" Did you mean {cities[0]!r}?" if cities else did_you_mean(text, _names().values())
    raise InputError(
        f"{quoted(text)} is not a time zone.{hint or ' Use a name such as Europe/Berlin or UTC.'}"
    )


def split_zone(schedule: str) -> tuple[str, str | None]:
    """A schedule without the zone that ends it, and that zone."""
    if not (match := re.fullmatch(r"(.+?),? (?:in )?\(?([A-Za-z][\w/+-]*)\)?", schedule)):
        return schedule, None
    word = match[2].upper()
    if word in ("UTC", "GMT") or (word.partition("/")[0] in _AREAS.split() and "/" in word):
        return match[1], zone_name(match[2] if "/" in word else "UTC")
    if any(word in abbreviations.split() for abbreviations in _ABBREVIATIONS):
        zone_name(word)  # refuses it, with the choices
    if word == "CET":
        raise InputError(
            "'CET' is an abbreviation, not a time zone. Use Europe/Berlin or another city's zone."
        )
    return schedule, None


def local_zone_name() -> str:
    from tzlocal import get_localzone_name

    try:
        return zone_name(get_localzone_name() or "UTC")
    except (InputError, LookupError, ValueError, OSError) as error:
        raise InputError(
            "This machine's time zone has no name that Matins knows. Give one with --tz, or set `timezone`."
        ) from error


class Stretch(NamedTuple):
    """UTC seconds from `begin` up to `end`, in which wall time is UTC plus `offset`."""

    begin: int
    end: int
    offset: int
    jump: int  # how far the clock moved at `begin`: forward is positive


def stretches(zone: ZoneInfo, start: int) -> Iterator[Stretch]:
    """The stretch that holds `start`, and all later ones."""
    for year in range(datetime.fromtimestamp(start, UTC).year, LAST_YEAR + 1):
        yield from (stretch for stretch in _year(zone, year) if stretch.end > start)


@lru_cache(maxsize=4096)
def _year(zone: ZoneInfo, year: int) -> tuple[Stretch, ...]:
    # zoneinfo does not list its transitions, so look at each day and bisect where the offset moved.
    def offset(at: int) -> int:
        return int((datetime.fromtimestamp(at, zone).utcoffset() or UTC.utcoffset(None)).total_seconds())

    first, end = (int(datetime(each, 1, 1, tzinfo=UTC).timestamp()) for each in (year, year + 1))
    begins = [first]
    for day in range(first, end, _DAY):
        low, high = day, min(day + _DAY, end - 1)
        if offset(low) != offset(high):
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if offset(middle) == offset(low) else (low, middle)
            begins.append(high)
    return tuple(
        Stretch(begin, until, offset(begin), offset(begin) - offset(begin - 1))
        for begin, until in zip(begins, [*begins[1:], end], strict=True)
    )
