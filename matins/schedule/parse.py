"""Turns the text of a schedule into a rule, or refuses it with the reason."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from matins.errors import InputError
from matins.model.base import quoted
from matins.model.rule import CronRule, IntervalRule, ManualRule, OnceRule, Rule
from matins.model.time import SECOND, instant, parse_duration, rfc3339
from matins.schedule.cron_fields import read_cron
from matins.schedule.timeline import timeline

MAX_LENGTH = 500
MANUAL = "manual"

_FORMS = "Write cron ('30 8 * * 1-5', '@daily'), an interval ('every 90s') or one time ('in 20m', '2027-03-01T09:00')."


def parse_schedule(text: str, zone: str, now: int) -> Rule:
    """An interval's lattice and a relative time both count from `now`."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"The schedule is longer than the limit of {MAX_LENGTH} characters. {_FORMS}")
    spelled = " ".join(text.split())
    word, _, rest = spelled.lower().partition(" ")
    if spelled.lower() == MANUAL:
        return ManualRule(manual=True)
    if word == "every":
        return _interval(rest, now)
    if word == "in":
        return OnceRule(at=now + _duration(rest))
    if re.match(r"(?i)(at )?[0-9]{4}-[0-9]{2}-", spelled):
        return OnceRule(at=parse_time(rest if word == "at" else spelled, zone))
    with suppress(ValueError):
        parse_duration(spelled)
        raise InputError(
            f"{quoted(spelled)} is ambiguous. Write 'every {spelled}' to repeat, or 'in {spelled}' to run once."
        )
    if spelled.startswith("@") or (rest and re.fullmatch(r"[0-9*,/?-]+", word)):
        return _cron(spelled, zone, now)
    raise InputError(f"{quoted(spelled)} is not a schedule. {_FORMS}")


def parse_time(text: str, zone: str) -> int:
    """A time with no offset is in `zone`, never in the host's."""
    try:
        when = datetime.fromisoformat(text.strip().upper())
    except ValueError as error:
        cause = "" if str(error).startswith("Invalid isoformat") else f" ({error})"
        raise InputError(f"{quoted(text)} is not a time{cause}. Write it like 2027-03-01T09:00.") from None
    if not 1970 <= when.year <= 9000:
        raise InputError(f"{quoted(text)} is out of range. Use a year from 1970 to 9000.")
    if when.tzinfo:
        return instant(when)
    early, late = (when.replace(tzinfo=ZoneInfo(zone), fold=fold) for fold in (0, 1))
    if instant(early) < instant(late):
        raise InputError(
            f"{text} happens twice in {zone}, as the clocks go back. Write {rfc3339(early)} or {rfc3339(late)}."
        )
    if instant(early) > instant(late):
        nearest = rfc3339(early.astimezone(UTC).astimezone(early.tzinfo))
        raise InputError(f"{text} does not exist in {zone}, as the clocks go forward. Write {nearest}.")
    return instant(early)


def _duration(text: str) -> int:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise InputError(f"{error}.") from None


def _interval(text: str, now: int) -> IntervalRule:
    every = _duration(text)
    if every < SECOND:
        raise InputError(f"'every {text}' is too often. The shortest interval is 'every 1s'.")
    return IntervalRule(every=every, since=now)


def _cron(text: str, zone: str, now: int) -> CronRule:
    rule = CronRule(cron=read_cron(text).canonical)
    if timeline(rule, zone).after(now) is None:
        raise InputError(
            f"{quoted(text)} never fires: no month that it names has such a day. For a month's last day, write L."
        )
    return rule
