"""Times of day, and ranges of them. An hour with no am or pm is on the 24-hour clock."""

import re
from typing import NamedTuple

from matins.core.errors import InputError
from matins.core.model.base import quoted
from matins.core.schedule.words.spelling import evened

DAY = 86_400  # seconds, as everything here
TIME = r"(?:noon|midnight|\d{1,2}(?:[:.h]\d\d(?::\d\d)?)?(?: ?(?:[ap]m|o'?clock))?)(?![\w:/]|\.\d)"
RANGE = rf"(?:between ({TIME}) (?:and|to) |(?:from |between )?({TIME})(?: to | until | ?- ?))({TIME})"


class _Reading(NamedTuple):
    hour: int
    rest: int
    half: str | None
    plain: bool  # written as on a 12-hour clock, but with no am or pm

    def seconds(self, half: str | None = None) -> int:
        half = self.half or (half if self.plain else None)
        return (self.hour % 12 + 12 * (half == "pm") if half else self.hour) * 3600 + self.rest


def _read(text: str) -> _Reading:
    if text in ("noon", "midnight"):
        return _Reading(12, 0, "pm" if text == "noon" else "am", False)
    hour, minute, second = (*map(int, re.findall(r"\d+", text)), 0, 0)[:3]
    half = next((each for each in ("am", "pm") if text.endswith(each)), None)
    if minute > 59 or second > 59 or (not 1 <= hour <= 12 if half else hour * 3600 + minute + second > DAY):
        raise InputError(f"{quoted(text)} is not a time of day. Write it like 9am, 9:30pm or 21:30.")
    return _Reading(
        hour, minute * 60 + second, half, not half and 1 <= hour <= 12 and not text.startswith("0")
    )


def times_of_day(texts: list[str], half: str | None = None) -> list[int]:
    """In order as given."""
    readings = [_read(text) for text in texts]
    times = [each.seconds(half) for each in readings]
    for place, each in enumerate(readings if half is None else ()):
        before, after = times[place - 1] if place else 0, readings[min(place + 1, len(readings) - 1)]
        # As in `9am and 5`, or `6 and 10pm`.
        if (
            each.plain
            and each.hour < 12
            and (times[place] < before or (after.half == "pm" and each.hour < after.hour < 12))
        ):
            raise InputError(
                f"{quoted(texts[place])} is ambiguous there. Write {texts[place]}am or {texts[place]}pm."
            )
    return times


def range_of_day(first: str, last: str) -> tuple[int, int]:
    """The second is the smaller if the range runs over midnight. In `3 to 5pm`, the 3 is in the afternoon too."""
    one, other = _read(first), _read(last)
    begin, end = one.seconds(other.half if one.hour % 12 < other.hour % 12 else None), other.seconds()
    if other.plain and end < begin < end + 12 * 3600:
        afternoon = end // 3600 + 12
        raise InputError(
            f"'{first} to {last}' is ambiguous. For the same day write '{first} to {afternoon}:{end // 60 % 60:02}', "
            f"and for overnight '{first} to {last}am'."
        )
    if begin % DAY == end % DAY and end != DAY:
        raise InputError(f"'{first} to {last}' has no length. Give two different times.")
    if begin % 60 or end % 60:
        raise InputError(f"'{first} to {last}' has seconds. Give a range in whole minutes.")
    return begin % DAY, end or DAY


def quiet_hours(text: str) -> list[tuple[int, int]]:
    """Minutes of the day."""
    ranges = []
    for part in re.split(r", ?| ?; ?", evened(text)):
        if not (match := re.fullmatch(RANGE, part, re.ASCII)):
            raise InputError(
                f"{quoted(part)} is not a range of hours. Write it like 22:00-07:00, or 10pm to 7am."
            )
        begin, end = range_of_day(match[1] or match[2], match[3])
        ranges.append((begin // 60, end // 60))
    return sorted(ranges)
