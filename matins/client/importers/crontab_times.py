"""The times at the start of a crontab's line, in the dialects of Debian's cron, cronie, the BSDs and supercronic."""

import re
from typing import NamedTuple

from matins.client.importers.crons import RANGES, respell
from matins.client.importers.foreign_job import ForeignJob
from matins.core.model.base import quoted
from matins.core.model.ids import derive

_GAP = r"[ \t]+"
_DAY = "(?:SUN|MON|TUE|WED|THU|FRI|SAT)"
_NO_PROGRAM = rf"(?:[\d*?][\d*?,/#L-]*|{_DAY}|(?i:{_DAY}(?:[,-]{_DAY})+))"  # and so a sixth or seventh field
_ENTRY = re.compile(
    rf"-?(@every{_GAP}\S+|@\w+|[\d*~][\w*,/~-]*(?:{_GAP}[\w*,/~#?-]+){{4}}(?:{_GAP}{_NO_PROGRAM}){{0,2}}){_GAP}(\S.*)"
)
_YEARS = re.compile(r"(\d{4})(?:-(\d{4}))?")


class Entry(NamedTuple):
    times: str
    rest: str


def entry_in(line: str) -> Entry | None:
    return Entry(match[1], match[2]) if (match := _ENTRY.fullmatch(line)) else None


def read_times(times: str, found: ForeignJob) -> None:
    fields = times.split()
    if fields[0] == "@every" and fields[1:]:
        found.options["schedule"] = f"every {fields[1]}"
        return
    if len(fields) == 6 and not _YEARS.match(fields[5]):
        found.needs.append(
            "Its six fields may start with the seconds, or end with the year. They were read in the "
            f"{'second' if fields[5] == '*' else 'first'} way: check its times, or give it --schedule."
        )
        fields = fields[:5] if fields[5] == "*" else fields
    elif len(fields) > 5:
        _years(fields.pop(), found)
    if len(fields) == 5:
        fields = [_drawn(field, *bounds, found) for field, bounds in zip(fields, RANGES, strict=False)]
    found.options["schedule"], warnings = respell(" ".join(fields), seconds_first=True)
    found.notes += warnings


def _years(field: str, found: ForeignJob) -> None:
    if years := _YEARS.fullmatch(field):
        found.options |= {"start": f"{years[1]}-01-01", "end": f"{years[2] or years[1]}-12-31"}
    elif field not in ("*", "?"):
        found.needs.append(f"Its years, {quoted(field)}, were left out. Give it --start and --end.")


def _drawn(field: str, low: int, high: int, found: ForeignJob) -> str:
    """`10~20` is a number in that range, which cron draws when it reads the file. We draw the same one each time."""
    if not (match := re.fullmatch(r"(\d{0,2})~(\d{0,2})(?:/([1-9]\d?))?", field)):
        return (
            ",".join(_drawn(each, low, high, found) for each in field.split(",")) if "," in field else field
        )
    first, last = (
        int(match[1] or low),
        int(match[2] or (28 if high == 31 else high)),
    )  # a day that all months have
    step = int(match[3] or 0)
    if first > last:
        return field
    number = first + int(derive(found.identity, low, high), 16) % min(step or 99, last - first + 1)
    chosen = f"{number}-{last}/{step}" if step else str(number)
    found.notes.append(
        f"Cron draws a number for {field} whenever it reads the file. Here it is always {chosen}."
    )
    return chosen
