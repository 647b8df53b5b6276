"""Durations and instants. Inside Matins an instant is an integer: UTC milliseconds."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator, Field, PlainSerializer, PlainValidator, WithJsonSchema

from matins.core.model.base import CommaSeparated, quoted

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
LONGEST = 36_500 * DAY

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_UNITS = {
    word: size
    for size, words in {
        1: "ms millisecond milliseconds",
        SECOND: "s sec secs second seconds",
        MINUTE: "m min mins minute minutes",
        HOUR: "h hr hrs hour hours",
        DAY: "d day days",
        7 * DAY: "w week weeks",
    }.items()
    for word in words.split()
}
_TERM = r"([0-9]{1,12}(?:\.[0-9]{1,6})?)\s*([a-z]+)\s*"


def parse_duration(text: str) -> int:
    """Milliseconds, from `90s`, `1h30m` or `5 minutes`."""
    spelled = text.strip().lower()
    if re.fullmatch(r"[0-9.]{1,12}", spelled):
        raise ValueError(f"{spelled} needs a unit, as in {spelled}s or {spelled}m")
    terms = (
        re.findall(_TERM, spelled) if len(spelled) < 100 and re.fullmatch(f"(?:{_TERM})+", spelled) else []
    )
    if not terms or any(unit not in _UNITS for _, unit in terms):
        raise ValueError(f"{quoted(text)} is not a duration; write it like 250ms, 90s, 5m, 2h, 1h30m or 1d")
    total = round(sum(float(number) * _UNITS[unit] for number, unit in terms))
    if total > LONGEST:
        raise ValueError(f"{quoted(text)} is more than 100 years; use a shorter duration")
    return total


def format_duration(span: int) -> str:
    """The exact, short spelling: `1h30m`."""
    text = ""
    for unit in ("d", "h", "m", "s", "ms"):
        count, span = divmod(span, _UNITS[unit])
        text += f"{count}{unit}" if count else ""
    return text or "0s"


def humanize(span: int) -> str:
    """A spelling for people, to two units at most: `3h 20m`."""
    if span < SECOND:
        return f"{span}ms"
    grain = HOUR if span >= DAY else MINUTE if span >= HOUR else SECOND
    return " ".join(re.findall(r"\d+\D+", format_duration(round(span / grain) * grain)))


def relative_to(now: int, when: datetime) -> str:
    ahead = instant(when) - now
    if abs(ahead) < 500:
        return "now"
    span = humanize(max(abs(ahead), 1000))
    return f"in {span}" if ahead > 0 else f"{span} ago"


def millis(span: timedelta) -> int:
    return span // _MILLISECOND


def instant(moment: datetime) -> int:
    return millis(moment - _EPOCH)


def moment(at: int, zone: tzinfo = UTC) -> datetime:
    return (_EPOCH + at * _MILLISECOND).astimezone(zone)


def rfc3339(when: datetime) -> str:
    return when.isoformat(timespec="milliseconds" if when.microsecond else "seconds")


@lru_cache(maxsize=256)  # every stored job holds the same few
def _parsed(text: str) -> timedelta:
    return parse_duration(text) * _MILLISECOND


def _to_duration(value: object) -> timedelta:
    if not isinstance(value, timedelta):
        return _parsed(str(value))
    if not 0 <= millis(value) <= LONGEST:
        raise ValueError("it should be between zero and 100 years")
    return value


def at_least(shortest: str) -> AfterValidator:
    def check(span: timedelta) -> timedelta:
        if millis(span) < parse_duration(shortest):
            raise ValueError(f"it is too short; use {shortest} or more")
        return span

    return AfterValidator(check)


Duration = Annotated[
    timedelta,
    PlainValidator(_to_duration),
    PlainSerializer(lambda span: format_duration(millis(span)), return_type=str, when_used="json"),
    WithJsonSchema({"type": "string", "examples": ["90s", "1h30m"]}),
]
Rungs = Annotated[list[Annotated[Duration, at_least("10ms")]], Field(max_length=100), CommaSeparated]
Moment = Annotated[datetime, PlainSerializer(rfc3339, return_type=str, when_used="json")]
