"""Several schedules, start and end dates, and quiet hours."""

from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matins import InputError
from matins.core.model.time import HOUR, moment, rfc3339
from matins.core.schedule.line import occurrences
from matins.core.schedule.parse import parse_schedule
from matins.core.schedule.timeline import timeline
from matins.core.schedule.timing import Bounds
from tests.support.world import at

_SCHEDULES = [
    "every 7m",
    "*/20 * * * *",
    "30 2 * * *",
    "every 2 days at 2:30 and 23:15",
    "every 25m between 22 and 6",
]


@given(
    st.lists(st.sampled_from(_SCHEDULES), min_size=1, max_size=3),
    st.sampled_from(
        [[], [(22 * 60, 7 * 60)], [(60, 4 * 60), (3 * 60 + 30, 5 * 60)], [(0, 12 * 60), (20 * 60, 24 * 60)]]
    ),
    st.sampled_from([at("2027-03-26T00:00Z"), at("2027-10-29T00:00Z")]),  # before Berlin's clock changes
    st.integers(0, 48 * HOUR),
    st.integers(0, 72 * HOUR),
)
def test_walking_and_counting_agree_with_filtering_each_schedules_own_times(texts, quiet, made, offset, span):
    zone, first, last = "Europe/Berlin", made + offset, made + offset + span
    line = timeline(
        Bounds(None, None, quiet, None, []).around(parse_schedule(";".join(texts), zone, made)), zone
    )

    def is_loud(instant):
        minute = (when := moment(instant, ZoneInfo(zone))).hour * 60 + when.minute
        return not any((minute - begin) % 1440 < (end - begin) % 1440 for begin, end in quiet)

    each = {
        found
        for text in texts
        for found in occurrences(timeline(parse_schedule(text, zone, made), zone), first, last)
    }
    expected = sorted(filter(is_loud, each))
    assert (list(occurrences(line, first, last)), line.count(first, last)) == (expected, len(expected))


def test_a_job_fires_from_its_start_to_its_end_and_then_completes(world):
    job = world.add("every 12h", start="2027-01-10", end="11 January 2027", catch_up="all")
    world.outage("30d")
    assert [f"{run.scheduled_for:%d %H}" for run in world.client.runs()] == [
        "11 12",
        "11 00",
        "10 12",
        "10 00",
    ]
    assert world.client.job(job).state == "completed"
    assert rfc3339(world.client.edit(job, end=None).next_run_at) == "2027-02-03T12:00:00+00:00"


def test_a_catch_up_does_not_break_the_quiet(world):
    world.add("daily at 21", quiet_hours="10pm to 7am")
    world.outage("23h")
    assert world.states() == ["missed"]


def test_an_edit_counts_again_only_what_it_must(world):
    job, once = world.add("every 5h"), world.add("tomorrow at 8")
    world.advance("1h")
    assert world.client.edit(job, quiet_hours="20-23").next_run_at == job.next_run_at
    assert (
        rfc3339(world.client.edit(job, start="2027-01-05T01:30").next_run_at) == "2027-01-05T01:30:00+00:00"
    )
    world.now = at("2027-01-04T20:00Z")  # already the 5th in Tokyo
    assert rfc3339(world.client.edit(once, tz="Asia/Tokyo").next_run_at) == "2027-01-05T08:00:00+09:00"
    dated = world.add("daily at 9 from 2027-03-01")
    assert rfc3339(world.client.edit(dated, tz="Pacific/Auckland").next_run_at) == "2027-03-01T09:00:00+13:00"
    with pytest.raises(InputError, match="itself names"):
        world.client.edit(world.add("daily at 9 Europe/Berlin"), tz="UTC")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"quiet_hours": "8-10"}, "never fire"),
        ({"end": "2026-01-01"}, "never fire"),
        ({"start": "2027-03-01", "end": "2027-02-01"}, "before the start"),
        ({"start": "03/04/2027"}, "ambiguous"),
        ({"end": "tomorrow"}, "whole date"),
        ({"end": "2027-02-30"}, "no such day"),
        ({"quiet_hours": "night"}, "22:00-07:00"),
    ],
)
def test_refusals(world, options, said):
    with pytest.raises(InputError, match=said):
        world.add("daily at 9", **options)
