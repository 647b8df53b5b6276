from itertools import islice
from zoneinfo import ZoneInfo, available_timezones

import pytest
from cronsim import CronSim, CronSimError
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from matins.core.model.rule import CronRule
from matins.core.model.time import DAY, HOUR, instant, moment, rfc3339
from matins.core.schedule.line import latest, occurrences
from matins.core.schedule.timeline import timeline
from matins.core.schedule.zones import stretches
from tests.support.world import at

# cronsim steps an hour at a time, which goes wrong where the clocks move by half an hour or at a quarter past.
_BEYOND_THE_ORACLE = {"Australia/Lord_Howe", "Australia/LHI", "Pacific/Chatham", "NZ-CHAT"}
ZONES = sorted(available_timezones() - _BEYOND_THE_ORACLE - {"localtime", "Factory"})
CHANGING = [zone for zone in ZONES if next(stretches(ZoneInfo(zone), 1_800_000_000)).end < 1_830_000_000]


def local_times(expression, zone, after, count):
    found = occurrences(timeline(CronRule(cron=expression), zone), at(after))
    return [rfc3339(moment(each, ZoneInfo(zone)))[5:] for each in islice(found, count)]


@pytest.mark.parametrize(
    ("expression", "zone", "after", "expected"),
    [
        (
            "30 1 * * *",
            "America/New_York",
            "2027-11-07T00:00-04:00",
            ["11-07T01:30:00-04:00", "11-08T01:30:00-05:00"],
        ),
        ("30 1 * * *", "America/New_York", "2027-11-07T01:10-05:00", ["11-08T01:30:00-05:00"]),
        (
            "30 * * * *",
            "America/New_York",
            "2027-11-07T01:00-04:00",
            ["11-07T01:30:00-04:00", "11-07T01:30:00-05:00"],
        ),
        (
            "30 2 * * *",
            "Europe/Berlin",
            "2027-03-28T00:00+01:00",
            ["03-28T03:00:00+02:00", "03-29T02:30:00+02:00"],
        ),
        (
            "0,30 2,3 * * *",
            "Europe/Berlin",
            "2027-03-28T00:00+01:00",
            ["03-28T03:00:00+02:00", "03-28T03:30:00+02:00"],
        ),
        ("*/30 2 * * *", "Europe/Berlin", "2027-03-28T00:00+01:00", ["03-29T02:00:00+02:00"]),
        (
            "0 9 * * *",
            "Europe/Berlin",
            "2027-03-27T10:00+01:00",
            ["03-28T09:00:00+02:00", "03-29T09:00:00+02:00"],
        ),
        ("15 2 * * *", "Australia/Lord_Howe", "2027-10-03T00:00+10:30", ["10-03T02:30:00+11:00"]),
        ("0 3 * * *", "Pacific/Chatham", "2027-09-26T00:00+12:45", ["09-26T03:45:00+13:45"]),
        (
            "0 12 * * *",
            "Pacific/Apia",
            "2011-12-29T13:00-10:00",
            ["12-31T00:00:00+14:00", "12-31T12:00:00+14:00"],
        ),
    ],
)
def test_known_changes(expression, zone, after, expected):
    assert local_times(expression, zone, after, len(expected)) == expected


def field(low, high, *special):
    value = st.integers(low, high)
    span = st.tuples(value, value).map(lambda pair: "{}-{}".format(*sorted(pair)))
    stepped = st.tuples(st.just("*") | span, st.integers(1, (high - low) // 2)).map(
        lambda pair: "{}/{}".format(*pair)
    )
    term = st.one_of(value.map(str), span, stepped, *map(st.just, special))
    return st.just("*") | st.lists(term, min_size=1, max_size=3).map(",".join)


_TIMES = (field(0, 59), field(0, 23, "0", "1", "2", "3", "23"))
EVERY_DAY = st.tuples(*_TIMES).map(lambda fields: " ".join(fields) + " * * *")
ANY_DAY = st.tuples(*_TIMES, field(1, 31, "L"), field(1, 12), field(0, 7, "5L", "1#2", "0#5")).map(" ".join)


@st.composite
def near_a_change(draw):
    zone = draw(st.sampled_from(CHANGING))
    changes = [each.begin for each in islice(stretches(ZoneInfo(zone), 1_700_000_000), 30) if each.jump]
    return zone, draw(st.sampled_from(changes)) * 1000 + draw(st.integers(-26 * HOUR, 2 * HOUR))


def agrees_with_cronsim(expression, zone, start):
    try:
        oracle = CronSim(expression, moment(start, ZoneInfo(zone)))
    except CronSimError:
        assume(False)
    # cronsim repeats an instant that several skipped times share, and can start behind us in a repeated hour.
    theirs = sorted({each for each in map(instant, islice(oracle, 150)) if each > start})[:40]
    assume(theirs)
    ours = occurrences(timeline(CronRule(cron=expression), zone), start)
    assert list(islice(ours, len(theirs))) == theirs


@settings(max_examples=600)
@given(EVERY_DAY, near_a_change())
def test_agrees_with_cronsim_around_clock_changes(expression, place):
    agrees_with_cronsim(expression, *place)


@settings(max_examples=300)
@given(ANY_DAY, st.sampled_from(ZONES), st.integers(at("2025-01-01T00:00Z"), at("2035-01-01T00:00Z")))
def test_agrees_with_cronsim_on_any_day_in_any_zone(expression, zone, start):
    agrees_with_cronsim(expression, zone, start)


@given(EVERY_DAY, near_a_change(), st.integers(0, 2 * DAY))
def test_counting_agrees_with_stepping(expression, place, span):
    zone, start = place
    line = timeline(CronRule(cron=expression), zone)
    stepped = list(occurrences(line, start, start + span))
    assert line.count(start, start + span) == len(stepped)
    assert latest(line, start, start + span, 3) == stepped[-3:]
