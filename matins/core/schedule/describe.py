"""A rule in words."""

import re
from itertools import pairwise
from zoneinfo import ZoneInfo

from matins.core.model.rule import BoundedRule, CronRule, IntervalRule, ManualRule, ManyRule, Rule
from matins.core.model.time import DAY, HOUR, MINUTE, SECOND, moment

_UNITS = {"day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND, "millisecond": 1}


def describe(rule: Rule, zone: str) -> str:
    words = _words(rule, ZoneInfo(zone))
    return words if isinstance(rule, IntervalRule | ManualRule) else f"{words} ({zone})"


def _words(rule: Rule, zone: ZoneInfo) -> str:
    if isinstance(rule, CronRule):
        return _calendar(rule)
    if isinstance(rule, IntervalRule):
        return f"Every {_span(rule.every)}"
    if isinstance(rule, ManualRule):
        return "Only on request, or after another job"
    if isinstance(rule, ManyRule):
        first, *others = (_words(each, zone) for each in rule.rules)
        return "; and ".join([first, *(each[0].lower() + each[1:] for each in others)])
    if isinstance(rule, BoundedRule):
        edges = [(word, at) for word, at in (("from", rule.start), ("until", rule.end)) if at is not None]
        dates = [
            f"{word} {_when(at, zone)}".removesuffix(" at 00:00").removesuffix(" at 23:59:59")
            for word, at in edges
        ]
        quiet = [f"but not from {_clock(begin)} to {_clock(end)}" for begin, end in rule.quiet]
        return ", ".join([_words(rule.rule, zone), *dates, *quiet, *_days_off(rule)])
    return f"Once, on {_when(rule.at, zone)}"


def _days_off(rule: BoundedRule) -> list[str]:
    days = [f"holidays in {rule.holidays}"] if rule.holidays else []
    days += (f"{day.day} {day:%B %Y}" for day in rule.skipped[:3])
    if more := len(rule.skipped[3:]):
        days.append(f"{more} more day{'s' if more > 1 else ''}")
    return [f"except on {' and '.join(', '.join(days).rsplit(', ', 1))}"] if days else []


def _when(at: int, zone: ZoneInfo) -> str:
    when = moment(at, zone)
    return f"{when:%A} {when.day} {when:%B %Y} at " + f"{when:%H:%M:%S}".removesuffix(":00")


def _calendar(rule: CronRule) -> str:
    if workdays := rule.workdays:  # in words, they are like the days of the month with the same numbers
        fields = rule.cron.split()
        fields[2], fields[4] = ",".join("L" if nth < 0 else str(nth) for nth in workdays.nth), "*"
        words = _calendar(rule.model_copy(update={"cron": " ".join(fields), "workdays": None}))
        return re.sub(r"\bday(?= of)", "business day" if workdays.business else "weekday", words)
    words = _cron(rule.cron)
    if rule.minutes:
        fields = rule.cron.split()
        words = _minutes(rule.minutes, "".join(fields[5:])) + _cron(
            " ".join(["0 0", *fields[2:5]])
        ).removeprefix("At 00:00")
    if stride := rule.stride:
        since = f"{stride.since.day} {stride.since:%B %Y}"
        words = words.removesuffix(" every day").replace("of every month", "of the month")
        words += f", every {stride.every} {stride.unit}s counting from {since}"
    return words


def _minutes(minutes: tuple[int, ...], seconds: str) -> str:
    # A range over midnight starts after its longest pause.
    gaps = [(later - earlier) % 1440 for earlier, later in pairwise((minutes[-1], *minutes))]
    first = 0 if len(set(gaps[1:])) == 1 else gaps.index(max(gaps))
    ordered, steps = minutes[first:] + minutes[:first], set(gaps[:first] + gaps[first + 1 :])
    if seconds.startswith("*/"):
        return f"Every {_span(int(seconds[2:-1]) * SECOND)} from {_clock(ordered[0])} to {_clock(ordered[-1] + 1)}"
    if len(minutes) > 3 and len(steps) == 1:
        return f"Every {_span(steps.pop() * MINUTE)} from {_clock(ordered[0])} to {_clock(ordered[-1])}"
    tail = f":{int(seconds[:-1]):02}" if seconds else ""
    return "At " + " and ".join(", ".join(_clock(each) + tail for each in minutes).rsplit(", ", 1))


def _clock(minute: int) -> str:
    return f"{minute // 60:02}:{minute % 60:02}"


def _cron(expression: str) -> str:
    from cronsim.explain import explain

    fields = expression.split()
    if fields[4].startswith("+"):
        weekdays = _cron(f"0 0 * * {fields[4][1:]}").removeprefix("At 00:00 ")
        return f"{_cron(' '.join([*fields[:4], '*', *fields[5:]]))}, but only {weekdays}"
    seconds = [field.removesuffix("s") for field in fields[5:]]
    words = explain(" ".join(seconds + fields[:5]))
    for wrong, right in (
        ("1th", "1st"),
        ("2th", "2nd"),
        ("3th", "3rd"),
    ):  # as cronsim spells the 21st to the 31st
        words = re.sub(rf"\b([23]){wrong}", rf"\g<1>{right}", words)
    return words


def _span(span: int) -> str:
    words = []
    for unit, size in _UNITS.items():
        count, span = divmod(span, size)
        if count:
            words.append(f"1 {unit}" if count == 1 else f"{count} {unit}s")
    return words[0].removeprefix("1 ") if len(words) == 1 else " ".join(words)
