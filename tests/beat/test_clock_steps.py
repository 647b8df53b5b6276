"""The store's clock goes back, perhaps after it has gone forward."""

from datetime import UTC, datetime

import pytest

from matins.core.model.entry import Pace
from matins.core.model.status import Role
from matins.core.model.time import DAY, HOUR, MINUTE, instant
from tests.support.world import LEASE, START

HOOK = "webhook:http://127.0.0.1:9/hook"


def work(world, span="0s"):
    """Returns the occurrences that ran."""
    world.beat(span)
    ran = []
    while attempt := world.claim():
        ran.append(instant(attempt.run.scheduled_for))
        world.finish(attempt)
    return ran


def step(world, span):
    world.now += span
    return work(world)


def announce(world, kind):
    world.store.fleet.announce(Role(kind=kind, host="h", pid=1, started_at=datetime.now(UTC)), LEASE)


@pytest.mark.parametrize("schedule", ["every 1h", "0 * * * *"])
def test_a_day_forward_and_back_stops_no_job_and_repeats_nothing(world, schedule):
    world.configure(store={"keep_runs": 5})
    world.add(schedule)
    ran = work(world, "1h") + step(world, DAY) + work(world, "1h") + step(world, -DAY)
    assert len(ran) == 3
    world.advance("1s")
    hourly = [work(world, "1h") for _ in range(30)]
    assert len(hourly[0]) == 1
    ran += [each for some in hourly for each in some]
    assert len(ran) == len(set(ran))
    # A cron job passes over the two that it ran ahead of their time. An interval has new instants.
    assert len(ran) == (33 if schedule == "every 1h" else 31)


def test_what_has_yet_to_come_no_longer_counts_as_missed(world):
    job = world.add("0 * * * *")
    step(world, DAY)
    step(world, -DAY + 150 * MINUTE)
    [gap] = [run for run in world.client.runs(job.id) if run.state == "missed"]
    assert (gap.count, instant(gap.until)) == (2, START + 2 * HOUR)


def test_a_one_time_job_that_was_missed_ahead_of_its_time_still_fires(world):
    job = world.add("in 2h", catch_up="skip")
    assert step(world, DAY) == []
    assert world.client.job(job.id).state == "completed"
    step(world, -DAY)
    assert work(world, "2h") == [START + 2 * HOUR]
    assert world.states(job) == ["ok"]


@pytest.mark.parametrize("schedule", ["in 2h", "0 2 * * *", "every 1d"])
def test_an_occurrence_that_ran_ahead_of_its_time_does_not_run_again(world, schedule):
    world.add(schedule)
    assert len(step(world, DAY)) == 1
    step(world, -DAY)
    assert [each for _ in range(25) for each in work(world, "1h")] == []


@pytest.mark.parametrize("schedule", ["every 1m", "* * * * *"])
def test_a_job_that_was_made_under_the_wrong_clock_goes_on(world, schedule):
    world.add(schedule)
    step(world, -DAY)
    assert len(work(world, "61s")) == 1


@pytest.mark.parametrize("between", ["pause", "outage"])
def test_nothing_repeats_from_before_a_pause_or_an_outage(world, between):
    world.configure(store={"keep_runs": 2})
    job = world.add("0 * * * *")
    ran = [each for _ in range(8) for each in work(world, "1h")]
    if between == "pause":
        world.client.pause(job.id)
        world.advance("150m")
        world.client.resume(job.id)
    ran += step(world, 3 * HOUR) + step(world, -10 * HOUR)
    ran += [each for _ in range(14) for each in work(world, "1h")]
    assert len(ran) == len(set(ran)) > 10


def test_a_new_schedule_is_not_held_to_what_the_old_one_ran(world):
    job = world.add("0 9 * * *")
    step(world, 3 * DAY)
    step(world, -3 * DAY)
    world.client.edit(job.id, schedule="30 * * * *")
    assert sum(len(work(world, "1h")) for _ in range(80)) == 80


def test_a_paused_job_stays_paused(world):
    job = world.client.pause(world.add().id)
    step(world, -DAY)
    assert world.client.job(job.id).state == "paused"


def test_a_dead_role_is_gone_after_one_lease_even_with_no_beat(world):
    announce(world, "worker")
    world.now -= DAY
    assert len(world.client.status().roles) == 1
    world.advance("16s")
    assert world.client.status().roles == []


def test_a_dead_workers_run_is_taken_back_after_one_lease(world):
    run = world.client.run(world.add("@yearly").id)
    world.claim()
    step(world, -DAY)
    world.watch.interrupt()
    world.tick()
    world.tick("16s")
    world.rescue()
    assert world.claim().run.id == run.id


def test_retries_holds_and_paces_do_not_wait_for_the_old_time(world):
    sent, retried, held = (
        world.add("@yearly", deliver=HOOK),
        world.add("@yearly", retries=1),
        world.add("@yearly"),
    )
    world.result(sent, "waiting")
    world.attempts("transient")
    world.result(retried, state="error", error="It broke.")
    world.result(held, state="error", error="No quota.", fault="quota")
    pace = Pace("chat", gap=1000)
    world.store.pacing.take([pace])
    assert len(step(world, -DAY)) == 1
    assert "waiting" in world.attempts("sent")
    assert world.client.job(held.id).held_until is None
    assert world.store.pacing.take([pace]) == 0


def test_an_alert_under_the_wrong_clock_silences_no_later_one(world):
    job = world.add("@yearly", deliver=HOOK)
    world.result(job, state="error", error="It broke.")
    step(world, -DAY)
    world.result(job, state="error", error="It broke.")
    assert [each.type for each in world.entries(job)] == ["run.failed"] * 2


def test_runs_that_are_dated_ahead_do_not_stop_pruning(world):
    job = world.add("@yearly")
    world.advance("100d")
    ahead = world.result(job)
    step(world, -100 * DAY)
    world.result(job)
    world.beat("31d")
    assert [run.id for run in world.client.runs(job.id)] == [ahead.id]


def test_the_owner_is_told_once(world):
    world.add("@yearly", deliver=HOOK)
    step(world, -DAY)
    work(world, "1m")
    [said] = world.attempts("sent")
    assert said.startswith("The store's clock went back by 1")
    assert said in world.client.status().problems
    world.advance("1h")
    assert said not in world.client.status().problems


def test_a_small_step_is_let_pass(world):
    world.add("@yearly", deliver=HOOK)
    step(world, -20_000)
    assert world.entries() == []
