"""A cron expression's occurrences in a zone, across clock changes.

A job at a fixed time fires once in a repeated hour, and at the first instant after a skipped one.
A job whose minute or hour field starts with `*` follows the clock as it runs.
By Celery's rule, any job fires once in a repeated hour, and its first match in a skipped hour is put off by that hour.

This module counts in seconds. A "wall" second is a reading of the local clock, numbered as if it were UTC.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from zoneinfo import ZoneInfo

from matins.core.model.rule import Stride
from matins.core.model.time import SECOND
from matins.core.schedule.calendar import NthWorkday
from matins.core.schedule.cron_fields import CronFields
from matins.core.schedule.zones import stretches

_DAY = 86_400
_EPOCH = date(1970, 1, 1).toordinal()
# The rarest real schedule, a given weekday on 29 February, can be 40 years away.
_HORIZON = 41 * 366 * _DAY


@dataclass(frozen=True, slots=True)
class Cron:
    fields: CronFields
    zone: ZoneInfo
    only: tuple[Stride | NthWorkday, ...] = ()  # what a day must also be among
    like_celery: bool = False

    def after(self, at: int) -> int | None:
        start = at // SECOND + 1
        for begin, end, offset in self._windows(start, start + _HORIZON):
            if (wall := self._first(begin, end)) is not None:
                return (wall - offset) * SECOND
        return None

    def count(self, after: int, until: int) -> int:
        return sum(
            self._rank(high) - self._rank(low)
            for begin, end, _ in self._windows(after // SECOND + 1, until // SECOND + 1)
            for _, low, high in self._days(begin, end)
        )

    def _windows(self, start: int, stop: int) -> Iterator[tuple[int, int, int]]:
        """Ranges of wall seconds in which a match fires, each with the offset that takes it to UTC."""
        for begin, end, offset, jump in stretches(self.zone, start):
            if begin >= stop:
                return
            first = max(begin, start)
            if (self.fields.fixed_time or self.like_celery) and jump < 0:
                first = max(first, begin - jump)
            elif self.like_celery:
                earlier = offset - jump
                if jump and (skipped := self._first(begin + earlier, begin + offset)) is not None:
                    if first <= skipped - earlier < stop:
                        yield skipped, skipped + 1, earlier
                    first = max(first, skipped - earlier + 1)
            elif self.fields.fixed_time and jump > 0 and first == begin:
                # However many matches the clock jumped over, they make one occurrence, as it lands.
                skipped = self._first(begin + offset - jump, begin + offset + 1)
                if skipped is not None:
                    yield skipped, skipped + 1, skipped - begin
                first += 1
            if first < min(end, stop):
                yield first + offset, min(end, stop) + offset, offset

    def _days(self, begin: int, end: int) -> Iterator[tuple[int, int, int]]:
        """Each matching day's midnight, with the seconds of that day that lie in the range."""
        for number in range(begin // _DAY, (end - 1) // _DAY + 1):
            day = date.fromordinal(_EPOCH + number)
            if self.fields.matches(day) and all(each.includes(day) for each in self.only):
                midnight = number * _DAY
                yield midnight, max(begin - midnight, 0), min(end - midnight, _DAY)

    def _rank(self, second: int) -> int:
        """How many of a day's times come before this second of the day."""
        minutes, seconds = self.fields.minutes, self.fields.seconds
        index = bisect_left(minutes, second // 60)
        in_minute = index < len(minutes) and minutes[index] == second // 60
        return index * len(seconds) + (bisect_left(seconds, second % 60) if in_minute else 0)

    def _first(self, begin: int, end: int) -> int | None:
        for midnight, low, high in self._days(begin, end):
            if (rank := self._rank(low)) < self._rank(high):
                minute, second = divmod(rank, len(self.fields.seconds))
                return midnight + self.fields.minutes[minute] * 60 + self.fields.seconds[second]
        return None
