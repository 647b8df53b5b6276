"""Turns what a phrase says into a rule, or refuses it with the choices."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from matins.core.errors import InputError
from matins.core.model.base import quoted
from matins.core.model.rule import CronRule, ManyRule, OnceRule, Rule, Stride
from matins.core.model.time import HOUR, MINUTE, SECOND, moment
from matins.core.schedule.cron_fields import LAST, read_cron, spans
from matins.core.schedule.timeline import timeline
from matins.core.schedule.times import day_bound, instant_of
from matins.core.schedule.words.clauses import Said, read_clauses
from matins.core.schedule.words.clock import DAY, times_of_day

_LONGEST_STRIDE = {"day": 366, "week": 104, "month": 120}
_EDGE = re.compile(r",? (starting|beginning|from|until|ending|to)(?: on| from)? ")
_DATED = re.compile(r"\d[/.-]\d+[/.-]\d|to(day|morrow)|next|this|\d(st|nd|rd|th)? [a-z]{3}|[a-z]{3} \d")


def from_words(text: str, zone: str, now: int, since: int) -> Rule:
    """`text` is evened. `tomorrow` counts from `now`, and a stride from the first occurrence after `since`."""
    today = moment(now, ZoneInfo(zone)).date()
    try:
        said = read_clauses(text, today)
    except InputError:
        if not (several := _several(text, today)):
            raise
        return ManyRule(rules=[_repeating(each, zone, since) for each in several])
    if said.repeats or said.excepted:
        return _repeating(said, zone, since)
    return OnceRule(at=_once(said, text, zone, now))


def split_dates(text: str, zone: str, now: int) -> tuple[str, int | None, int | None]:
    """The phrase without its closing `starting DATE` and `until DATE`, and those two instants."""
    today = moment(now, ZoneInfo(zone)).date()
    edges: dict[bool, tuple[Said, date]] = {}  # by whether it is the end
    for match in reversed(list(_EDGE.finditer(text))):
        last, tail = match[1] in ("until", "ending", "to"), text[match.end() :]
        if match[1] not in ("from", "to") and re.match(
            "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*(?: at|$)", tail
        ):
            tail = f"this {tail}"
        if last in edges or not _DATED.search(tail):
            continue
        try:
            said = read_clauses(tail, today)
        except InputError:
            if match[1] in ("from", "to", "until") and not re.search(r"\d{4}", tail):
                continue  # these words also stand in ranges of hours and days
            raise
        if not said.repeats and (day := _the_day(said)):
            # A start with no year that is only just past means that one, and not next year's.
            if not last and not said.day and (day > edges[True][1] if edges else (day - today).days > 300):
                day = day.replace(year=day.year - 1, day=min(day.day, 28) if day.month == 2 else day.day)
            edges[last], text = (said, day), text[: match.start()]

    instants = {}
    for last, (said, day) in sorted(edges.items(), reverse=True):
        said.day, said.days, said.months = day, None, None
        said.words = {name: words for name, words in said.words.items() if name not in ("days", "months")}
        # In `daily starting march 1 at 9`, the 9 is the schedule's.
        if said.times and _has_no_time(text, today):
            text += "".join(f" {said.words[name]}" for name in ("times", "part") if name in said.words)
            said.times = None
        _refuse(
            said, "a date", "nth", "past", "window", "excepted", *(() if "times" in said.words else ("part",))
        )
        instants[last] = _once(said, text, zone, now) if said.times else day_bound(day, zone, last=last)
    return text, instants.get(False), instants.get(True)


def _has_no_time(text: str, today: date) -> bool:
    with suppress(InputError):
        said = read_clauses(text, today)
        return not (said.times or said.step)
    return False


def _several(text: str, today: date) -> list[Said] | None:
    """As in `weekdays at 9 and weekends at 11`: each piece has its own days and times."""
    found, start = [], 0
    for joint in [*re.finditer(r",? and |, ", text), None][:40]:
        with suppress(InputError):
            said = read_clauses(text[start : joint.start() if joint else None], today)
            if said.times and (said.weekdays or said.repeats):
                found.append(said)
                if joint is None:
                    return found
                start = joint.end()
    return None


def _the_day(said: Said) -> date | None:
    """The one day that it names. A day and a month with no year are the next such."""
    if said.day is None and said.days and said.months and len(said.days + said.months) == 2:
        for year in range(said.today.year, said.today.year + 9):
            with suppress(ValueError):
                if (day := date(year, said.months[0], said.days[0])) >= said.today:
                    return day
        raise InputError(f"There is no such day as {quoted(said.words['days'])}. Check the date.")
    return said.day


def _once(said: Said, text: str, zone: str, now: int) -> int:
    day = _the_day(said)
    if day is None:
        raise InputError(f"{quoted(text)} is ambiguous. {_choices(said, text)}")
    _refuse(said, "one time", "nth", "past", "window", *(("days", "months") if said.day else ()))
    if said.weekdays and said.weekdays != {day.isoweekday() % 7}:
        raise InputError(
            f"{day} is a {day:%A}, and not {quoted(said.words['weekdays'])}. Mend one or the other."
        )
    tonight = day == said.today and (said.part == "night" or said.times == ["midnight"])
    if said.times == ["midnight"] and not tonight:
        raise InputError(
            f"{quoted(text)} is ambiguous. Write 00:00 for the day's start, or 23:59 for its end."
        )
    if not said.times or len(times := _seconds(said, dated=not tonight)) != 1:
        fix = "Put ; between two times." if said.times else f"Write '{text} at 9am'."
        raise InputError(f"{quoted(text)} needs one time of day. {fix}")
    when = datetime.combine(day, time()) + timedelta(days=tonight and times[0] < 6 * 3600, seconds=times[0])
    if (at := instant_of(when, zone)) <= now and said.day is None:  # today's date, with its time gone by
        return instant_of(
            when.replace(year=when.year + (4 if (when.month, when.day) == (2, 29) else 1)), zone
        )
    return at


def _choices(said: Said, text: str) -> str:
    bare = text.removeprefix("on ")
    if said.weekdays and not said.nth:
        return f"Write 'every {bare}' to repeat, or 'this {bare}' to run once."
    if said.days or said.nth or said.months:
        return (
            "To repeat, write it like 'the 15th of every month at 9am'; to run once, like 'march 15 at 9am'."
        )
    if said.window:
        return f"Say how often, as in 'every 15 minutes {text}'."
    return f"Write 'daily {text}' to repeat, or 'today {text}' to run once."


def _seconds(said: Said, *, dated: bool) -> list[int]:
    """The times of day. A part of the day settles am or pm, and must agree with what is written."""
    if not said.times:
        if said.part:
            raise InputError(f"{quoted(said.words['part'])} is no time of day. Add one, as in 'at 8'.")
        return [0]
    half = said.part and ("am" if said.part == "morning" else "pm")
    times = times_of_day(said.times, half)
    if said.part == "night":  # its small hours
        small = times_of_day(said.times, "am")
        times = [early if early < 6 * 3600 else late for early, late in zip(small, times, strict=True)]
        if dated and min(times) < 12 * 3600:
            raise InputError(
                "After midnight, a night belongs to the next day. Name that day, and drop 'night'."
            )
    elif half and any(
        (each >= (13 if said.part == "evening" else 12) * 3600) != (half == "pm") or each // 3600 == 0
        for each in times
    ):
        raise InputError(f"{quoted(said.words['times'])} is not in the {said.part}. Drop one or the other.")
    if DAY in times:
        raise InputError("24:00 belongs to the next day. Write 00:00, or 23:59.")
    return sorted(set(times))


def _repeating(said: Said, zone: str, since: int) -> CronRule:
    _refuse(said, "a schedule that repeats", "day")
    count, unit = said.period or (1, "")
    if said.quarterly:
        _choose_months(said)
    days = _workday_fields(said, unit) if said.workdays else _day_fields(said, unit)
    rule = _stepped(said, days) if said.step else _listed(said, days)
    rule = rule.model_copy(update={"workdays": said.workdays})
    if count == 1:
        return rule
    count, unit = (count * 12, "month") if unit == "year" else (count, unit)
    if count > _LONGEST_STRIDE[unit]:
        raise InputError(
            f"{quoted(said.words['period'])} is past the limit of {_LONGEST_STRIDE[unit]} {unit}s."
        )
    first = timeline(rule, zone).after(since)
    if first is None:
        return rule  # which the caller refuses
    stride = Stride.model_validate(
        {"every": count, "unit": unit, "since": moment(first, ZoneInfo(zone)).date()}
    )
    return rule.model_copy(update={"stride": stride})


def _choose_months(said: Said) -> None:
    """A quarter's last day is in its last month, and any other in its first. `quarterly` always means the first."""
    _refuse(said, quoted(said.words["quarterly"]), "months")
    if not (places := said.days or said.nth or (said.workdays and said.workdays.nth)):
        _refuse(said, quoted(said.words["quarterly"]), "weekdays", "excepted")
        places = said.days = [1]
    if len(at_end := {each == LAST for each in places}) > 1:
        raise InputError(
            "A quarter's first and last days are in different months. Put ; between two schedules."
        )
    said.months = [3, 6, 9, 12] if at_end.pop() and said.words["quarterly"] != "quarterly" else [1, 4, 7, 10]
    said.words |= {
        name: said.words["quarterly"]
        for name in ("days", "months")
        if getattr(said, name) and name not in said.words
    }


def _workday_fields(said: Said, unit: str) -> str:
    words = quoted(said.words["workdays"])
    _refuse(said, words, "days", "nth", "weekdays", "excepted")
    if unit != "month" and not (said.months and unit in ("", "year")):
        raise InputError(f"{words} is ambiguous. Add 'of the month', or 'of the quarter'.")
    return f"* {spans(said.months) if said.months else '*'} 1-5"


def _day_fields(said: Said, unit: str) -> str:
    """Cron's day, month and weekday."""
    if said.nth and unit != "month" and not said.months:
        raise InputError(
            f"{quoted(said.words['nth'])} is ambiguous. For a day of the month, add 'of every month'; "
            "for every other week, write it like 'every 2 weeks on monday'."
        )
    if said.days:
        _refuse(said, quoted(said.words["days"]), "weekdays", "excepted")
    if unit == "day" and said.period != (1, "day"):
        _refuse(said, quoted(said.words["period"]), "weekdays")
    if unit in ("day", "week"):
        _refuse(said, quoted(said.words["period"]), "days", "nth")
    needs = {
        "week": said.weekdays,
        "month": said.days or said.nth,
        "year": said.months and (said.days or said.nth),
    }
    if unit in needs and not needs[unit]:
        example = {"week": "on monday", "month": "on the 1st", "year": "on march 1"}[unit]
        raise InputError(f"{quoted(said.words['period'])} needs its day. Add one, as in '{example}'.")
    if said.months and not (unit or said.days or said.weekdays or said.step):
        raise InputError(f"{quoted(said.words['months'])} needs its day. Write it like 'every march 1'.")
    if not (weekdays := (said.weekdays or set(range(7))) - (said.excepted or set())):
        raise InputError(f"{quoted(said.words['excepted'])} leaves no day. Drop it.")
    days = ",".join("L" if day == LAST else str(day) for day in said.days or []) or "*"
    if said.nth:
        weekday = ",".join(
            f"{day}L" if nth == LAST else f"{day}#{nth}" for day in weekdays for nth in said.nth
        )
    else:
        weekday = "*" if len(weekdays) == 7 else spans([day or 7 for day in weekdays])
    return f"{days} {spans(said.months) if said.months else '*'} {weekday}"


def _listed(said: Said, days: str) -> CronRule:
    if wrong := next((said.words[name] for name in ("window", "past") if name in said.words), None):
        raise InputError(f"{quoted(wrong)} needs to know how often. Add that, as in 'every hour'.")
    times = _seconds(said, dated=bool(said.weekdays or said.days))
    if len(seconds := {each % 60 for each in times}) > 1:
        raise InputError(
            "Those times differ in their seconds. Make them separate schedules, with ; between them."
        )
    minutes, tail = [each // 60 for each in times], f" {seconds.pop()}s".removeprefix(" 0s")
    in_hour, hours = {each % 60 for each in minutes}, {each // 60 for each in minutes}
    if len(in_hour) * len(hours) == len(minutes):
        return _cron(f"{spans(list(in_hour))} {spans(list(hours))} {days}{tail}")
    return _cron(f"0 0 {days}{tail}", minutes)


def _stepped(said: Said, days: str) -> CronRule:
    """From the window's start, or midnight, up to and including its end. It follows the clock as it runs."""
    step, every = said.step or 0, quoted(said.words["step"])
    _refuse(said, every, "times", "part")
    begin, end = (each // 60 for each in said.window or (0, DAY))
    if end < begin and days != "* * *":
        raise InputError(
            "A range over midnight on certain days is ambiguous. Give each side of midnight, with ; between them."
        )
    end += 1440 * (end < begin)
    if said.past is not None:
        if step % HOUR:
            raise InputError(f"{every} and {quoted(said.words['past'])} do not go together. Use whole hours.")
        begin += (said.past - begin) % 60
    if SECOND <= step < MINUTE and MINUTE % step == 0 == step % SECOND:
        return _cron(f"* * {days} */{step // SECOND}s", [each % 1440 for each in range(begin, end)])
    if step % MINUTE or not MINUTE <= step < DAY * SECOND:
        raise InputError(
            f"{every} does not fit the clock. Use whole minutes under a day, or seconds that divide a minute."
        )
    # Midnight at the end of a range is the next day's.
    last = end - (end == 1440 and (days != "* * *" or not said.window))
    if not (minutes := [each % 1440 for each in range(begin, last + 1, step // MINUTE)]):
        raise InputError(f"{quoted(said.words['window'])} holds no such time. Widen it.")
    if not said.window and step == HOUR:
        return _cron(f"{begin} * {days}")
    return _cron(f"* * {days}", minutes)


def _cron(expression: str, minutes: list[int] | None = None) -> CronRule:
    return CronRule(
        cron=read_cron(expression).canonical, minutes=tuple(sorted(set(minutes))) if minutes else None
    )


def _refuse(said: Said, context: str, *names: str) -> None:
    for name in names:
        if name in said.words:
            raise InputError(
                f"{quoted(said.words[name])} does not go with {context}. Drop it, or make it another schedule after a ;"
            )
