from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matins.core.errors import InputError
from matins.core.model.time import moment, rfc3339
from matins.core.schedule.describe import describe
from matins.core.schedule.line import occurrences
from matins.core.schedule.parse import parse_schedule
from matins.core.schedule.timeline import timeline
from matins.core.schedule.zones import zone_name
from tests.support.world import START, at


def times(text, count=2, zone="UTC", after=START):
    line = timeline(parse_schedule(text, zone, after), zone)
    return [rfc3339(moment(each, ZoneInfo(zone))) for each in islice(occurrences(line, after), count)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("30 7 * * 4", ["01-07T07:30:00", "01-14T07:30:00"]),
        ("  0\t9  * * SAT,Sun ", ["01-09T09:00:00", "01-10T09:00:00"]),
        ("0 9 * * sat-sun", ["01-09T09:00:00", "01-10T09:00:00"]),
        ("0 9 * * 7", ["01-10T09:00:00", "01-17T09:00:00"]),
        ("0 0 1 march *", ["03-01T00:00:00"]),
        ("0 0 L * *", ["01-31T00:00:00", "02-28T00:00:00"]),
        ("0 0 * * 5L", ["01-29T00:00:00", "02-26T00:00:00"]),
        ("0 0 * * fri#2", ["01-08T00:00:00", "02-12T00:00:00"]),
        ("0 0 13 * 5", ["01-08T00:00:00", "01-13T00:00:00"]),  # either day
        ("0 0 */2 * 1", ["01-11T00:00:00", "01-25T00:00:00"]),  # both, since one starts with *
        ("5-5 * * * *", ["01-04T00:05:00", "01-04T01:05:00"]),
        ("0 9 * * 0 30s", ["01-10T09:00:30", "01-17T09:00:30"]),
        ("* * * * * */20s", ["01-04T00:00:20", "01-04T00:00:40"]),
        ("@Daily", ["01-05T00:00:00", "01-06T00:00:00"]),
        ("every 90s", ["01-04T00:01:30", "01-04T00:03:00"]),
        ("in 20m", ["01-04T00:20:00"]),
        ("2027-03-01T09:00", ["03-01T09:00:00"]),
        ("2027-03-01 09:00+02:00", ["03-01T07:00:00"]),
    ],
)
def test_meaning(text, expected):
    assert times(text, len(expected)) == [f"2027-{each}+00:00" for each in expected]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("0 0 30 2 *", "never fires"),
        ("*/90 * * * *", "'every 90m'"),
        ("0 */36 * * *", "'every 36h'"),
        ("*/0 * * * *", "never moves"),
        ("30m", "'every 30m' to repeat, or 'in 30m'"),
        ("0 30 9 * * *", r"'30 9 \* \* \* 0s' if the seconds come first"),
        ("0 9 * *", "five fields"),
        ("61 * * * *", "0 to 59"),
        ("0 9 * * funday", "such as mon"),
        ("0 22-2 * * *", "22-23,0-2"),
        ("0 9 ? * 1", r"Write \*"),
        ("0 9 * * 1#6", "cannot stand"),
        ("@dayly", "@daily"),
        ("@reboot", "in 1m"),
        ("every 500ms", "every 1s"),
        ("every 5", "needs a unit"),
        ("2027-02-30T09:00", "not a time"),
        ("2027-03-28T02:30", r"does not exist .* 2027-03-28T03:30:00\+02:00"),
        ("2027-10-31T02:30", r"twice .*\+02:00 or .*\+01:00"),
        ("", "not a schedule"),
        ("1," * 300 + "1 * * * *", "limit"),
    ],
)
def test_refusals_name_the_fix(text, said):
    with pytest.raises(InputError, match=said):
        parse_schedule(text, "Europe/Berlin", START)


def test_a_time_with_no_offset_is_in_the_jobs_zone():
    assert times("2027-03-01T09:00", zone="Asia/Tokyo") == ["2027-03-01T09:00:00+09:00"]


def test_a_leap_day_on_a_given_weekday_is_found_decades_ahead():
    assert times("0 0 * 2 1#5", 1, after=at("2072-03-01T00:00Z")) == ["2112-02-29T00:00:00+00:00"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("30 8 * * mon-fri", "At 08:30 on Monday through Friday (UTC)"),
        ("0 9 * * 0 30s", "At 09:00:30 on Sunday (UTC)"),
        ("every 90s", "Every 1 minute 30 seconds"),
        ("every 1h", "Every hour"),
        ("2027-03-01T09:00", "Once, on Monday 1 March 2027 at 09:00 (UTC)"),
    ],
)
def test_descriptions(text, words):
    assert describe(parse_schedule(text, "UTC", START), "UTC") == words


_TERMS = st.lists(st.sampled_from([*"*,-/#0123579Ls²", "31", "mon", "feb"]), min_size=1, max_size=3).map(
    "".join
)


@given(st.text(max_size=30) | st.lists(st.just("*") | _TERMS, min_size=5, max_size=6).map(" ".join))
def test_any_text_is_a_schedule_that_can_be_described_or_is_refused(text):
    try:
        rule = parse_schedule(text, "UTC", START)
    except InputError:
        return
    assert describe(rule, "UTC")


def test_zones_are_found_in_any_letter_case():
    assert zone_name("america/new york") == "America/New_York"


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("Berlin", "Europe/Berlin"),
        ("Europe/Berln", "Europe/Berlin"),
        ("IST", "Asia/Kolkata"),
        ("../etc", "not a"),
    ],
)
def test_bad_zones(typed, said):
    with pytest.raises(InputError, match=said):
        zone_name(typed)
