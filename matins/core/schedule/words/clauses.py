"""Reads a phrase clause by clause. Every word must belong to one, so none is ever ignored."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from matins.core.errors import InputError
from matins.core.model.base import did_you_mean, quoted
from matins.core.model.rule import Workdays
from matins.core.model.time import parse_duration
from matins.core.schedule.cron_fields import LAST
from matins.core.schedule.times import NUMERIC_DATE, numeric_date
from matins.core.schedule.words.clock import RANGE, TIME, range_of_day
from matins.core.schedule.words.spelling import KNOWN, MONTHS, ORDINAL, ORDINALS, WEEKDAYS

FORMS = (
    "Write words ('weekdays at 9am', 'tomorrow at 8'), an interval ('every 90s'), cron ('30 8 * * 1-5') "
    "or one time ('in 20m', '2027-03-01T09:00')."
)

_DAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?s?\b"
_MONTH = rf"(?:{'|'.join(MONTHS)}|sept|{'|'.join(each[:3] for each in MONTHS)})\b"
_NTH = r"(\d{1,2})(?:st|nd|rd|th)?"
_AND = r"(?:, and |, | and |/)"
_TO = r"(?: to | ?- ?)"
_DAY_ITEM = rf"(?:week(?:day|end)s?\b|{_DAY}(?:{_TO}{_DAY})?)"
_DAYS = rf"{_DAY_ITEM}(?:(?:{_AND}| )(?:on |every )?{_DAY_ITEM})*"
_ORDINALS = rf"{ORDINAL}(?:{_AND}(?:the )?{ORDINAL})*"
_MONTH_ITEM = rf"{_MONTH}(?:{_TO}{_MONTH})?"
_OF_MONTH = r" (?:of|in) (?:the |every |a )?month\b"
_ADVERBS = {"daily": "day", "weekly": "week", "monthly": "month", "yearly": "year"}


@dataclass(slots=True)
class Said:
    """What the clauses have said. None is what they have not."""

    today: date
    repeats: bool = False  # a word such as `every`, or a plural, rules out one time
    step: int | None = None  # milliseconds, for less than a day
    period: tuple[int, str] | None = None  # so many days, weeks, months or years
    weekdays: set[int] | None = None  # Sunday is 0
    excepted: set[int] | None = None
    nth: list[int] | None = None  # which of the month's weekdays
    workdays: Workdays | None = None
    quarterly: bool | None = None
    days: list[int] | None = None
    months: list[int] | None = None
    day: date | None = None
    times: list[str] | None = None
    past: int | None = None  # minutes past each hour
    window: tuple[int, int] | None = None
    part: str | None = None  # morning, afternoon, evening or night
    words: dict[str, str] = field(default_factory=dict)  # the clause that said each

    def put(self, clause: str, **values: Any) -> None:
        for name, value in values.items():
            if getattr(self, name) not in (None, value):
                raise InputError(
                    f"{quoted(self.words[name])} and {quoted(clause)} do not go together. "
                    "To give a job several schedules, put ; between them."
                )
            setattr(self, name, value)
            self.words[name] = clause


def read_clauses(text: str, today: date) -> Said:
    said, position = Said(today), 0
    while position < len(text):
        for pattern, read in _CLAUSES:
            if match := pattern.match(text, position):
                said.repeats |= "every" in match[0]
                said.put(match[0].strip(" ,"), **read(match, said))
                position = match.end()
                break
        else:
            rest = text[position:].strip(" ,")
            word = next(
                (each for each in re.findall(r"[^\W\d]+", rest) if len(each) > 3 and each not in KNOWN), ""
            )
            if re.search(r"\b(utc|gmt|time|pacific|eastern|central)\b|\+ ?\d", rest):
                raise InputError(
                    f"{quoted(rest)} is no time zone. Name a city's, as in 'daily at 9 Europe/London'."
                )
            where = f": {quoted(rest)} cannot be read" if position else ""
            raise InputError(
                f"{quoted(text)} is not a schedule{where}.{did_you_mean(word, KNOWN, 0.8)} {FORMS}"
            )
    return said


_Values = dict[str, Any]
_Read = Callable[[re.Match[str], Said], _Values]
_CLAUSES: list[tuple[re.Pattern[str], _Read]] = []  # the first that matches wins


def _clause(pattern: str) -> Callable[[_Read], _Read]:
    def register(read: _Read) -> _Read:
        _CLAUSES.append((re.compile(rf"(?:{pattern})(?:, (?=.)| |$)", re.ASCII), read))
        return read

    return register


@_clause(r"bi-?(week|month)ly|twice .*")
def _vague(match: re.Match[str], said: Said) -> _Values:
    choices = (
        f"'every 2 {match[1]}s', or name both days" if match[1] else "both, as in 'daily at 9am and 5pm'"
    )
    raise InputError(f"{quoted(match[0].strip())} is ambiguous. Write {choices}.")


@_clause(rf"(?:every |on )?(?:the )?({_ORDINALS}) (business day|weekday)s?({_OF_MONTH})?")
def _nth_workday(match: re.Match[str], said: Said) -> _Values:
    said.repeats = True
    if max(nth := _ordinals(match[1])) > 23:
        raise InputError(f"No month has a {match[1]} {match[2]}. For its final one, write 'last'.")
    workdays = Workdays(nth=tuple(nth), business=match[2] != "weekday")
    return {"workdays": workdays} | ({"period": (1, "month")} if match[3] else {})


@_clause(r"quarterly|(?:(?:of|in) (?:the|every|a)|every) quarter(?! (?:past|to|hour|of))")
def _quarterly(match: re.Match[str], said: Said) -> _Values:
    said.repeats = True
    return {"quarterly": True, "period": (1, "month")}


@_clause(rf"(every |on )?(?:the )?({_ORDINALS}) ({_DAY})({_OF_MONTH})?")
def _nth_weekday(match: re.Match[str], said: Said) -> _Values:
    said.repeats |= bool(match[4])
    nth = _ordinals(match[2])
    if max(nth) > 5:
        raise InputError(f"No month has a {match[2]} {match[3]}. Use first to fifth, or last.")
    return {"nth": nth, "weekdays": _weekdays(match[3])} | ({"period": (1, "month")} if match[4] else {})


@_clause(
    rf"(?:every |on )?(?:the )?(?:{_NTH}(?: of)? ({_MONTH})|({_MONTH}) (?:the )?{_NTH})(?:,? (\d{{4}}))?"
)
def _named_date(match: re.Match[str], said: Said) -> _Values:
    day, month = int(match[1] or match[4]), _month(match[2] or match[3])
    return (
        {"day": numeric_date(f"{match[5]}-{month}-{day}")} if match[5] else {"days": [day], "months": [month]}
    )


@_clause(rf"(?:on )?({NUMERIC_DATE})")
def _numeric_date(match: re.Match[str], said: Said) -> _Values:
    return {"day": numeric_date(match[1])}


@_clause(r"(today|tonight|tomorrow|(?:the )?day after tomorrow|this(?= (?:morning|afternoon|evening)))")
def _near_day(match: re.Match[str], said: Said) -> _Values:
    ahead = ("tomorrow" in match[1]) + ("after" in match[1])
    return {"day": said.today + timedelta(ahead)} | ({"part": "night"} if match[1] == "tonight" else {})


@_clause(r"in (\d{1,4}) ?(days?|d|weeks?|w)")
def _days_ahead(match: re.Match[str], said: Said) -> _Values:
    return {"day": said.today + timedelta(int(match[1]) * (7 if match[2][0] == "w" else 1))}


@_clause(rf"(?:on )?(next|this)(?: coming)? ({_DAY})")
def _coming_weekday(match: re.Match[str], said: Said) -> _Values:
    ahead = (_weekday(match[2]) - said.today.isoweekday()) % 7
    return {"day": said.today + timedelta(ahead or (7 if match[1] == "next" else 0))}


@_clause(
    r"(?:of )?every (?:(\d{1,3}) ?)?(day|week|month|year|d|w)s?(?! ?\d+ ?(?:h|hours?|m|min\w*)\b)"
    r"|(daily|weekly|monthly|yearly)"
)
def _period(match: re.Match[str], said: Said) -> _Values:
    said.repeats = True
    if (count := int(match[1] or 1)) < 1:
        raise InputError("A period of 0 never moves. Use 1 or more.")
    return {"period": (count, _ADVERBS.get(match[3]) or {"d": "day", "w": "week"}.get(match[2], match[2]))}


@_clause(
    r"hourly|every (?:(hour|minute|second)(?! (?:day|week|month))"
    r"|((?:[\d.]+ ?(?:h(?:ou)?rs?|h|minutes?|mins?|m|seconds?|secs?|s)(?![a-z]) ??)+))"
)
def _step(match: re.Match[str], said: Said) -> _Values:
    said.repeats = True
    try:
        return {"step": parse_duration(match[2] or f"1 {match[1] or 'hour'}")}
    except ValueError as error:
        raise InputError(f"{error}.") from None


@_clause(
    rf"(?:every |on |at )?(?:the )?(?:({_ORDINALS})(?: days?)?|day (\d{{1,2}})|(end|start|beginning)(?= of))"
    rf"({_OF_MONTH})?"
)
def _days_of_month(match: re.Match[str], said: Said) -> _Values:
    said.repeats |= bool(match[4])
    days = _ordinals(match[1] or match[2] or ("last" if match[3] == "end" else "first"))
    if not match[4] and re.match(r"every \w+ day", match[0]):
        raise InputError(
            f"{quoted(match[0].strip())} is ambiguous. Write 'every N days', or 'the Nth of every month'."
        )
    return {"days": days} | ({"period": (1, "month")} if match[4] else {})


@_clause(rf"(?:in|of|during|every|from(?= {_MONTH}{_TO})) ({_MONTH_ITEM}(?:{_AND}{_MONTH_ITEM})*)")
def _months(match: re.Match[str], said: Said) -> _Values:
    spans = [
        [_month(name) - 1 for name in re.findall(_MONTH, item)] for item in re.findall(_MONTH_ITEM, match[1])
    ]
    return {"months": sorted({month + 1 for span in spans for month in _around(span[0], span[-1], 12)})}


@_clause(rf"(?:except|but not|but|excluding)(?: on| for)? ({_DAYS})")
def _excepted(match: re.Match[str], said: Said) -> _Values:
    return {"excepted": _weekdays(match[1])}


@_clause(rf"(every other |every |on |from |at (?=weekends))?(?:the )?({_DAYS})")
def _listed_weekdays(match: re.Match[str], said: Said) -> _Values:
    days = _weekdays(match[2])
    said.repeats |= len(days) > 1 or match[2].endswith("days")
    if match[1] == "every other " and len(days) > 1:
        raise InputError(
            f"{quoted(match[0].strip())} is ambiguous. Write 'every 2 weeks on {match[2]}', or name the days."
        )
    return {"weekdays": days} | ({"period": (2, "week")} if match[1] == "every other " else {})


@_clause(r"(?:every |in the |at )?(morning|afternoon|evening|night)(s?)")
def _part_of_day(match: re.Match[str], said: Said) -> _Values:
    said.repeats |= bool(match[2])
    return {"part": match[1]}


@_clause(
    r"on the hour|at (?:minute |:)([0-5]?\d)|at ([0-5]?\d|half|quarter)(?: minutes?)? past(?: the hour)?"
)
def _past_the_hour(match: re.Match[str], said: Said) -> _Values:
    minute = match[1] or match[2] or "0"
    return {"past": {"half": 30, "quarter": 15}.get(minute) or int(minute)}


@_clause(RANGE)
def _window(match: re.Match[str], said: Said) -> _Values:
    return {"window": range_of_day(match[1] or match[2], match[3])}


@_clause(rf"(?:at |every (?=noon|midnight))?({TIME}(?:{_AND}(?:at )?{TIME})*)")
def _times(match: re.Match[str], said: Said) -> _Values:
    if said.days and match[0].strip(" ,").isdigit():
        raise InputError(
            f"{quoted(match[1])} is ambiguous there. Write a day like 15th, and a time like 'at 15:00'."
        )
    return {"times": re.findall(TIME, match[1])}


def _weekday(name: str) -> int:
    return [each[:3] for each in WEEKDAYS].index(name[:3])


def _month(name: str) -> int:
    return [each[:3] for each in MONTHS].index(name[:3]) + 1


def _around(first: int, last: int, size: int) -> list[int]:
    return [(first + step) % size for step in range((last - first) % size + 1)]


def _weekdays(text: str) -> set[int]:
    found: set[int] = set()
    for item in re.findall(_DAY_ITEM, text):
        names = {"weekday": ["mon", "fri"], "weekend": ["sat", "sun"]}.get(item[:7]) or re.findall(_DAY, item)
        found.update(_around(_weekday(names[0]), _weekday(names[-1]), 7))
    return found


def _ordinals(text: str) -> list[int]:
    words = re.findall(rf"{'|'.join(ORDINALS)}|last|\d+", text)
    if not all(found := [LAST if word == "last" else ORDINALS.get(word) or int(word) for word in words]):
        raise InputError(f"{quoted(text)} is no day of a month. They start at the 1st.")
    return sorted(set(found))
