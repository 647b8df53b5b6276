"""A rule in words."""

from zoneinfo import ZoneInfo

from matins.model.rule import CronRule, IntervalRule, ManualRule, Rule
from matins.model.time import DAY, HOUR, MINUTE, SECOND, moment

_UNITS = {"day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND, "millisecond": 1}


def describe(rule: Rule, zone: str) -> str:
    if isinstance(rule, CronRule):
        return f"{_cron(rule.cron)} ({zone})"
    if isinstance(rule, IntervalRule):
        return f"Every {_span(rule.every)}"
    if isinstance(rule, ManualRule):
        return "Only on request, or after another job"
    when = moment(rule.at, ZoneInfo(zone))
    clock = f"{when:%H:%M:%S}".removesuffix(":00")
    return f"Once, on {when:%A} {when.day} {when:%B %Y} at {clock} ({zone})"


def _cron(expression: str) -> str:
    from cronsim.explain import explain

    fields = expression.split()
    seconds = [field.removesuffix("s") for field in fields[5:]]
    return explain(" ".join(seconds + fields[:5]))


def _span(span: int) -> str:
    words = []
    for unit, size in _UNITS.items():
        count, span = divmod(span, size)
        if count:
            words.append(f"1 {unit}" if count == 1 else f"{count} {unit}s")
    return words[0].removeprefix("1 ") if len(words) == 1 else " ".join(words)
