"""Days off, and working days in words."""

import pytest

from matins import InputError


def days(world, schedule, count=3, **options):
    job, fired = world.add(schedule, **options), []
    while len(fired) < count:
        fired.append(f"{(job := world.client.job(job.id)).next_run_at:%m-%d}")
        world.now = round(job.next_run_at.timestamp() * 1000)
        world.tick()
        world.finish(world.claim())
    assert world.states(job) == ["ok"] * count
    return fired


@pytest.mark.parametrize(
    ("schedule", "options", "expected"),
    [
        ("daily at 9", {"holidays": "de-by"}, ["01-04", "01-05", "01-07"]),
        ("daily at 9", {"holidays": "DE-BE"}, ["01-04", "01-05", "01-06"]),
        ("daily at 9", {"skip_dates": ["2027-01-04", "2027-01-06"]}, ["01-05", "01-07", "01-08"]),
        ("every 12h", {"skip_dates": "2027-01-05", "timezone": "Asia/Tokyo"}, ["01-04", "01-06", "01-06"]),
        ("last weekday of the month at 17:00", {}, ["01-29", "02-26", "03-31", "04-30", "05-31"]),
        ("last business day of the month", {"holidays": "US"}, ["01-29", "02-26", "03-31", "04-30", "05-28"]),
        (
            "first business day of the month at 9",
            {"holidays": "GB"},
            ["01-04", "02-01", "03-01", "04-01", "05-04"],
        ),
        ("last working day of the quarter", {"skip_dates": "2027-03-31"}, ["03-30", "06-30"]),
        ("every business day at 9", {"holidays": "DE-BY"}, ["01-04", "01-05", "01-07", "01-08", "01-11"]),
        ("quarterly on the 15th", {}, ["01-15", "04-15"]),
        ("quarterly", {}, ["04-01", "07-01", "10-01"]),
    ],
)
def test_the_days_on_which_a_job_fires(world, schedule, options, expected):
    assert days(world, schedule, len(expected), **options) == expected


def test_a_day_off_is_not_missed(world):
    job = world.add("daily at 9", skip_dates="2027-01-05", catch_up="skip")
    world.outage("3d")
    assert sum(run.count for run in world.client.runs(job.id)) == 2


def test_an_edit_of_the_days_off_moves_the_next_run(world):
    job = world.add("daily at 9")
    assert world.client.edit(job.id, skip_dates="2027-01-04").next_run_at.day == 5
    assert world.client.edit(job.id, skip_dates=[]).next_run_at.day == 4


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ({"holidays": "Narnia"}, "ISO code"),
        ({"holidays": "DE-XX"}, "BY"),
        ({"skip_dates": "5.1.27"}, "2027-"),
    ],
)
def test_what_is_no_calendar_is_refused(world, options, fix):
    with pytest.raises(InputError, match=fix):
        world.add("daily", **options)
