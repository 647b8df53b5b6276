"""Turns the text of a schedule into a rule, or refuses it with the reason."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import combinations, islice, pairwise

from matins.core.errors import InputError
from matins.core.model.base import quoted
from matins.core.model.rule import BoundedRule, CronRule, IntervalRule, ManualRule, ManyRule, OnceRule, Rule
from matins.core.model.time import MINUTE, SECOND, parse_duration
from matins.core.schedule.cron_fields import read_cron
from matins.core.schedule.line import occurrences
from matins.core.schedule.timeline import first_after, timeline
from matins.core.schedule.times import parse_time
from matins.core.schedule.zones import split_zone

MAX_LENGTH = 500
MAX_SCHEDULES = 20
MANUAL = "manual"

_ADVERBS = ("hourly", "daily", "weekly", "monthly", "yearly", "annually")
_ISO = re.compile(r"(?:at |on )?(\d{4}-\d\d-\d\d(?:t\S+| \d\d:\d\d[\d:.+z-]*)?)", re.ASCII)
_CRON = re.compile(r"@[a-z]+|.*[*?].*|[\d,/-]+ [\d,/-]+ \S+ .+")


@lru_cache(maxsize=4096)
def parse_schedule(text: str, zone: str, now: int, start: int | None = None) -> Rule:
    """An interval and a stride count from `start` if there is one, and like a relative time from `now` if not."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"The schedule is longer than the limit of {MAX_LENGTH} characters. Shorten it.")
    parts = [" ".join(part.split()) for part in re.split(r"[;\n]", text) if part.strip()] or [""]
    if len(parts) > MAX_SCHEDULES:
        raise InputError(f"A job can have {MAX_SCHEDULES} schedules at most. Remove some.")
    rules = [_one(_in_zone(part, zone), zone, now, start) for part in parts]
    if len(rules) == 1:
        return rules[0]
    if any(isinstance(rule, ManualRule) for rule in rules):
        raise InputError(
            "'manual' means no schedule, so it goes with no other. Drop it: any job can be run by hand."
        )
    if sum((shortest_gap(rule, zone, now) or MINUTE) < MINUTE for rule in rules) > 1:
        raise InputError("Only one of a job's schedules can fire more often than once a minute. Merge them.")
    return ManyRule(rules=rules)


def shortest_gap(rule: Rule, zone: str, now: int) -> int | None:
    coming = islice(occurrences(timeline(rule, zone), now), 30)
    return min((later - earlier for earlier, later in pairwise(coming)), default=None)


def fires_within(least: int, rule: Rule, zone: str, now: int) -> bool:
    """Whether two of its occurrences come closer together than `least`."""
    return any((shortest_gap(each, zone, now) or least) < least for each in _mixes(rule))


def _mixes(rule: Rule) -> Iterator[Rule]:
    """The rule, and its schedules alone and in pairs: one that starts late hides behind the others' first times."""
    yield rule
    if isinstance(rule, BoundedRule):
        yield from (rule.model_copy(update={"rule": each}) for each in _mixes(rule.rule))
    elif isinstance(rule, ManyRule):
        yield from rule.rules
        yield from (ManyRule(rules=list(pair)) for pair in combinations(rule.rules, 2))


def _in_zone(text: str, zone: str) -> str:
    rest, named = split_zone(text)
    if named and named != zone:
        raise InputError(f"The schedule is in {named}, but the job's zone is {zone}. Name one zone.")
    return rest


def _one(text: str, zone: str, now: int, start: int | None) -> Rule:
    spelled = text.lower()
    if spelled == MANUAL:
        return ManualRule(manual=True)
    if match := _ISO.fullmatch(spelled):
        return OnceRule(at=parse_time(match[1].upper(), zone))
    if _CRON.fullmatch(spelled) or spelled in _ADVERBS:
        rule: Rule = _cron(text)
    elif (elapsed := _elapsed(spelled, now, start)) is not None:
        return elapsed
    else:
        rule = _in_words(text, zone, now, start)
    if not isinstance(rule, OnceRule) and first_after(rule, zone, now) is None:
        fix = (
            "Check its dates"
            if not isinstance(rule, CronRule)
            else "No month that it names has such a day; for a month's last, write L"
        )
        raise InputError(f"{quoted(text)} never fires. {fix}.")
    return rule


def _cron(text: str) -> CronRule:
    return CronRule(cron=read_cron(f"@{text}" if text.lower() in _ADVERBS else text).canonical)


def _in_words(text: str, zone: str, now: int, start: int | None) -> Rule:
    from matins.core.schedule.words.meaning import from_words, split_dates
    from matins.core.schedule.words.spelling import evened

    phrase, first, last = split_dates(evened(text), zone, now)
    if not phrase:
        from matins.core.schedule.words.clauses import FORMS

        raise InputError(f"{quoted(text)} is not a schedule. {FORMS}")
    start = start if first is None else first
    if phrase in _ADVERBS:
        rule: Rule = _cron(phrase)
    else:
        rule = _elapsed(phrase, now, start) or from_words(
            phrase, zone, now, now if start is None else start - 1
        )
    return rule if (first, last) == (None, None) else BoundedRule(rule=rule, start=first, end=last)


def _elapsed(text: str, now: int, start: int | None) -> Rule | None:
    """`every 90s` and `in 20m`, which know nothing of the calendar."""
    word, _, rest = text.partition(" ")
    if word in ("every", "in") and re.fullmatch(r"[0-9.]{1,12}", rest):
        raise InputError(f"{rest} needs a unit, as in '{text}s' or '{text}m'.")
    if text.endswith(" from now"):
        word, rest = "in", re.sub(r"^an? ", "1 ", text.removesuffix(" from now"))
    with suppress(ValueError):
        if word not in ("every", "in"):
            parse_duration(text)
            raise InputError(
                f"{quoted(text)} is ambiguous. Write 'every {text}' to repeat, or 'in {text}' to run once."
            )
        span = parse_duration(f"1 {rest}" if rest in ("second", "minute", "hour", "day", "week") else rest)
        if word == "in":
            return OnceRule(at=now + span)
        if span < SECOND:
            raise InputError(f"{quoted(text)} is too often. The shortest interval is 'every 1s'.")
        return IntervalRule(every=span, since=now if start is None else start - span)
    return None
