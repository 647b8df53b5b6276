"""Timelines that are made of others: several schedules, and one with bounds, quiet hours or days off."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from matins.core.model.time import DAY, instant, moment
from matins.core.schedule.calendar import DaysOff
from matins.core.schedule.line import Timeline, occurrences

# A schedule that is silenced this many times in a row, or for this long, is taken never to fire again.
_MOST_SILENCES = 2000
_LONGEST_SILENCE = 2 * 366 * DAY


@dataclass(frozen=True, slots=True)
class Many:
    lines: list[Timeline]

    def after(self, at: int) -> int | None:
        return min((found for line in self.lines if (found := line.after(at)) is not None), default=None)

    def count(self, after: int, until: int) -> int:
        # Only the others' occurrences are visited, and the parser lets at most one line be dense.
        *others, densest = sorted(self.lines, key=lambda line: line.count(after, until))
        extra = {at for line in others for at in occurrences(line, after, until)}
        return densest.count(after, until) + sum(densest.after(at - 1) != at for at in extra)


@dataclass(frozen=True, slots=True)
class Bounded:
    line: Timeline
    start: int | None
    end: int | None
    quiet: list[tuple[int, int]]
    days_off: DaysOff
    zone: ZoneInfo

    def after(self, at: int) -> int | None:
        silent_since = None
        for _ in range(_MOST_SILENCES):
            found = self.line.after(self._from(at))
            if found is None or (self.end is not None and found > self.end):
                return None
            if (until := self.quiet_until(found)) is None:
                return found
            at, silent_since = until - 1, silent_since or found
            if at - silent_since > _LONGEST_SILENCE:
                break
        return None

    def count(self, after: int, until: int) -> int:
        after, until = self._from(after), until if self.end is None else min(until, self.end)
        total = 0
        for begin, end in self._silences(after, until):
            total += self._count(after, min(begin - 1, until))
            after = max(after, end - 1)
        return total + self._count(after, until)

    def quiet_until(self, at: int) -> int | None:
        """The end of the quiet hours that hold `at`, if any do."""
        return next((end for begin, end in self._silences(at, at) if begin <= at < end), None)

    def _from(self, at: int) -> int:
        return at if self.start is None else max(at, self.start - 1)

    def _count(self, after: int, until: int) -> int:
        return self.line.count(after, until) if after < until else 0

    def _silences(self, first: int, last: int) -> Iterator[tuple[int, int]]:
        day, last_day = moment(first, self.zone).date() - timedelta(days=1), moment(last, self.zone).date()
        while (self.quiet or self.days_off) and day <= last_day:
            midnight = datetime.combine(day, time(), self.zone)
            if day in self.days_off:
                yield instant(midnight), instant(midnight + timedelta(days=1))
            for begin, end in self.quiet:
                end += 1440 * (end <= begin)
                # Adding to a datetime moves its wall clock. Where that repeats, the silence takes in both times.
                ends = midnight + timedelta(minutes=end)
                yield (
                    instant(midnight + timedelta(minutes=begin)),
                    max(instant(ends), instant(ends.replace(fold=1))),
                )
            day += timedelta(days=1)
