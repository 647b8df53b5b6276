import pytest

from matins import InputError


@pytest.mark.parametrize("schedule", ["0 1 * * *", "every 1d"])
def test_a_backfill_runs_each_occurrence_in_turn_and_leaves_the_job_alone(world, schedule):
    job = world.add(schedule, tz="Europe/Berlin", overlap="allow", repeat=2)
    assert len(world.client.backfill(job, "2026-12-01T01:00", "2026-12-03T01:00")) == 3
    days = []
    while claimed := world.claim():
        assert world.claim() is None
        days.append(claimed.run.scheduled_for.isoformat())
        world.finish(claimed)
    assert days == [f"2026-12-0{day}T00:00:00+00:00" for day in (1, 2, 3)]
    after = world.client.job(job)
    assert (after.next_run_at, after.repeat) == (job.next_run_at, job.repeat)


@pytest.mark.parametrize(
    ("start", "end", "said"),
    [
        ("2026-12-02", "2026-12-01", "start before its end"),
        ("2026-12-01", "2030-01-01", "in the past"),
        ("2020-01-01", "2026-12-01", "Narrow"),
        ("2026-12-01T00:10", "2026-12-01T00:20", "no occurrence"),
        ("last week", "2026-12-01", "not a time"),
    ],
)
def test_a_bad_range_queues_nothing(world, start, end, said):
    with pytest.raises(InputError, match=said):
        world.client.backfill(world.add("@hourly"), start, end)
    assert world.states() == []
