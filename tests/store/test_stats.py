import pytest

from matins import InputError


def test_each_days_runs_are_counted_with_their_durations(world):
    job = world.add("manual")
    for state, took, later in (("ok", "2s", "0s"), ("error", "4s", "1d"), ("ok", "6s", "0s")):
        world.client.run(job)
        claimed = world.claim()
        world.advance(took)
        world.finish(claimed, state)
        world.advance(later)
    [stats] = world.client.stats(job.id)
    assert (stats.runs, stats.ok, stats.failed, stats.mean_duration, stats.max_duration) == (3, 2, 1, 4, 6)
    assert [(str(day.day), day.runs) for day in stats.days] == [("2027-01-04", 2), ("2027-01-05", 1)]
    assert world.client.stats(since="2027-01-05")[0].runs == 1


def test_what_was_skipped_or_missed_counts(world):
    job = world.add("every 1h", catch_up="skip")
    world.tick("1h")
    world.tick("1h")
    world.outage("330m")
    [stats] = world.client.stats(job.id)
    assert (stats.skipped, stats.missed) == (1, 5)


def test_a_days_figures_outlast_its_runs_for_400_days(world):
    job = world.add("manual")
    for _ in range(6):
        world.result(job)
        world.beat("90d")
    assert len(world.client.stats(job.id, since="1000d")[0].days) == 5
    assert world.redis.hlen(world.key(f"stats:{job.id}")) <= 5
    world.client.remove(job.id)
    assert not world.redis.exists(world.key(f"stats:{job.id}"))


def test_runs_are_found_by_time_and_by_text(world):
    job, runs = world.add("manual"), []
    for output in ("Disk FULL", "fine", "disk full (again)"):
        runs.append(world.result(job, output).id)
        world.advance("1d")

    def found(**search):
        return [runs.index(each.id) for each in world.client.runs(**search)]

    assert (found(grep="disk full"), found(grep="(")) == ([2, 0], [2])
    assert (found(since="2027-01-05"), found(until="2027-01-05"), found(since="36h")) == ([2, 1], [1, 0], [2])
    assert found(grep="full", until="2027-01-05", limit=1) == [0]
    with pytest.raises(InputError, match="write a span"):
        found(since="lately")
