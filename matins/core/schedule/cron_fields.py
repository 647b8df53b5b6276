"""Reads a cron expression as Debian's cron does, or refuses it. croniter expands the ranges."""

import re
from calendar import monthrange
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from matins.core.errors import InputError
from matins.core.model.base import did_you_mean, quoted

MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
LAST = -1


class _Field(NamedTuple):
    name: str
    low: int
    high: int
    unit: str = ""
    words: tuple[str, ...] = ()


_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday"
_SECOND = _Field("second", 0, 59, "s")
_MINUTE = _Field("minute", 0, 59, "m")
_HOUR = _Field("hour", 0, 23, "h")
_DAY = _Field("day", 1, 31, "d")
_MONTH = _Field("month", 1, 12, words=tuple(_MONTHS.split()))
_WEEKDAY = _Field("weekday", 0, 7, words=tuple(_WEEKDAYS.split()))


@dataclass(frozen=True, slots=True)
class CronFields:
    canonical: str  # five fields of numbers, then the marked seconds if any
    minutes: tuple[int, ...]  # minutes into the day, in order
    seconds: tuple[int, ...]
    days: frozenset[int]  # may hold LAST
    months: frozenset[int]
    weekdays: frozenset[tuple[int, int]]  # (weekday, which of the month's: 0 for any, 1 to 5, or LAST)
    both_days: bool  # day and weekday must both match
    fixed_time: bool

    def matches(self, day: date) -> bool:
        if day.month not in self.months:
            return False
        length, weekday = _month_length(day.year, day.month), day.isoweekday() % 7
        by_day = day.day in self.days or (day.day == length and LAST in self.days)
        by_weekday = (
            (weekday, 0) in self.weekdays
            or (weekday, (day.day + 6) // 7) in self.weekdays
            or (day.day + 7 > length and (weekday, LAST) in self.weekdays)
        )
        return (by_day and by_weekday) if self.both_days else (by_day or by_weekday)


@lru_cache(maxsize=1024)
def _month_length(year: int, month: int) -> int:
    return monthrange(year, month)[1]


@lru_cache(maxsize=16_384)
def read_cron(expression: str) -> CronFields:
    parts = _split(expression.lower())
    and_weekday = "+" * parts[4].startswith("+")  # it must match as well as the day
    parts[4] = parts[4].removeprefix("+")
    fields = (_MINUTE, _HOUR, _DAY, _MONTH, _WEEKDAY, _SECOND)
    read = [_read_field(*pair) for pair in zip(fields, [*parts, "0"], strict=False)]
    minutes, hours, days, months, weekdays, seconds = (sorted(values) for _, values in read)
    spelled = [text for text, _ in read[: len(parts)]]
    spelled[4] = and_weekday + spelled[4]
    return CronFields(
        canonical=" ".join(spelled) + ("s" if len(parts) == 6 else ""),
        minutes=tuple(hour * 60 + minute for hour, _ in hours for minute, _ in minutes),
        seconds=tuple(second for second, _ in seconds),
        days=frozenset(day for day, _ in days),
        months=frozenset(month for month, _ in months),
        weekdays=frozenset((weekday % 7, nth) for weekday, nth in weekdays),
        both_days=bool(and_weekday) or parts[2].startswith("*") or parts[4].startswith("*"),
        fixed_time=not (parts[0].startswith("*") or parts[1].startswith("*")),
    )


def spans(values: list[int]) -> str:
    """The values as a field: `1-5,7`."""
    runs: list[list[int]] = []
    for value in sorted(values):
        if runs and runs[-1][-1] == value - 1:
            runs[-1].append(value)
        else:
            runs.append([value])
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 2 else ",".join(map(str, run)) for run in runs)


def _split(expression: str) -> list[str]:
    if expression == "@reboot":
        raise InputError("@reboot has no meaning in Matins. To run once soon, use 'in 1m'.")
    if expression.startswith("@") and expression not in MACROS:
        hint = did_you_mean(expression, MACROS) or f" Choose from {', '.join(MACROS)}."
        raise InputError(f"{quoted(expression)} is not a cron macro.{hint}")
    parts = MACROS.get(expression, expression).split()
    if len(parts) == 6 and re.fullmatch(r"[\d*,/-]+s", parts[5]):
        return [*parts[:5], parts[5][:-1]]
    if len(parts) == 6:
        readings = [(parts[1:], parts[0], "first"), (parts[:5], parts[5], "last")]
        spellings = [
            f"'{' '.join(five)} {seconds}s' if the seconds come {place}"
            for five, seconds, place in readings
            if re.fullmatch(r"[\d*,/-]+", seconds)
        ]
        raise InputError(
            "Six cron fields are ambiguous: some tools put seconds first, and some last. "
            f"Matins marks them with an s. Write {', or '.join(spellings) or 'five fields'}."
        )
    if len(parts) != 5:
        raise InputError(
            f"A cron schedule has five fields (minute hour day month weekday), and {quoted(expression)} "
            f"has {len(parts)}. Write it like '30 8 * * 1-5', in quotes."
        )
    return parts


@lru_cache(maxsize=4096)
def _read_field(field: _Field, text: str) -> tuple[str, frozenset[tuple[int, int]]]:
    terms = [_read_term(field, term) for term in text.split(",")]
    return ",".join(spelled for spelled, _ in terms), frozenset().union(*(values for _, values in terms))


def _read_term(field: _Field, term: str) -> tuple[str, set[tuple[int, int]]]:
    """A term's canonical spelling, and its values, each with its place in the month."""
    if field is _DAY and term == "l":
        return "L", {(LAST, 0)}
    if field is _WEEKDAY and (match := re.fullmatch(r"(\w+?)#?l|l(\w+)", term)):
        weekday = _value(field, match[1] or match[2])
        return f"{weekday}L", {(weekday, LAST)}
    if field is _WEEKDAY and (match := re.fullmatch(r"(\w+)#([1-5])", term)):
        weekday = _value(field, match[1])
        return f"{weekday}#{match[2]}", {(weekday, int(match[2]))}

    match = re.fullmatch(r"(?:\*|(\w+)(?:-(\w+))?)(?:/([0-9]{1,9}))?", term)
    if not match:
        fix = (
            "Write * instead." if term == "?" else "Write *, a value, a range (1-5), a step (*/2) or a list."
        )
        raise InputError(f"{quoted(term)} cannot stand in the {field.name} field. {fix}")
    first, last, step = match.groups()
    low = field.low if first is None else _value(field, first)
    high = _value(field, last) if last else field.high if first is None or step else low
    if field is _WEEKDAY and high == 0 < low:
        high = 7
    if low > high:
        raise InputError(
            f"The {field.name} range {term} runs backwards. Write {low}-{field.high},{field.low}-{high}."
        )
    spelled = "*" if first is None else f"{low}-{high}" if low < high else str(low)
    if step and (first is None or low < high):
        spelled += f"/{_step(field, int(step))}"
    return spelled, {(value, 0) for value in _expand(low, high, int(step or 1))}


def _value(field: _Field, text: str) -> int:
    if re.fullmatch(r"[0-9]{1,4}", text) and field.low <= int(text) <= field.high:
        return int(text)
    for number, word in enumerate(field.words, field.low):
        if len(text) >= 3 and word.startswith(text):
            return number
    names = f", or a name such as {field.words[1][:3]}" if field.words else ""
    raise InputError(f"{quoted(text)} is not a valid {field.name}. Use {field.low} to {field.high}{names}.")


def _step(field: _Field, step: int) -> int:
    if step == 0:
        raise InputError(f"A step of 0 in the {field.name} field never moves. Use 1 or more.")
    if step > field.high - field.low + 1:
        fix = f"Write 'every {step}{field.unit}' instead." if field.unit else "Use a smaller step."
        raise InputError(
            f"A step of {step} does not mean every {step} {field.name}s: "
            f"cron starts the {field.name} field again after {field.high}. {fix}"
        )
    return step


def _expand(low: int, high: int, step: int) -> list[int]:
    from croniter import croniter

    if low == high:  # croniter reads 5-5 as the whole cycle
        return [low]
    # Every field's values fit the minute field, where croniter has no rules about days to apply.
    values = croniter.expand(f"{low}-{high}/{step} * * * *")[0][0]
    return list(range(60)) if values == ["*"] else [int(value) for value in values]
