"""Pauses, cancels and stopped workers, and what they do to retries and incidents."""

import pytest

from matins.beat.stalls import Stalls
from matins.runs.lost import recover_lost_run
from matins.store.leases import Lease

BROKEN = {"state": "error", "error": "It broke.", "output": "", "stderr": "the details"}
HOOK = "webhook:http://127.0.0.1:9/hook"


def fail(world, span="1m"):
    world.tick(span)
    claimed = world.claim()
    world.finish(claimed, **BROKEN)
    return claimed.run


def failures_told(world):
    return sum("It broke." in body for body in world.attempts("sent"))


@pytest.mark.parametrize(("schedule", "options"), [("in 1m", {}), ("every 1m", {"repeat": 1})])
def test_a_pause_stops_the_retry_of_a_jobs_last_run(world, schedule, options):
    job = world.add(schedule, retries=3, deliver=HOOK, **options)
    fail(world)
    world.client.pause(job)
    world.tick("1h")
    assert (world.claim(), world.states(), failures_told(world)) == (None, ["error"], 1)


def test_a_one_time_job_that_is_paused_while_it_runs_is_not_retried(world):
    job = world.add("in 1m", retries=3, deliver=HOOK)
    world.tick("1m")
    claimed = world.claim()
    world.client.pause(job)
    world.finish(claimed, **BROKEN)
    assert (world.states(), failures_told(world)) == (["error"], 1)
    assert world.client.resume(job).state == "completed"


@pytest.mark.parametrize("waited", ["0s", "5s"], ids=["before the retry is due", "before a worker takes it"])
def test_cancelling_a_retry_reports_the_failure(world, waited):
    job = world.add("in 1m", retries=3, deliver=HOOK)
    run = fail(world)
    world.tick(waited)
    cancelled = world.client.cancel(run.id)
    assert (cancelled.state, "It broke." in cancelled.error) == ("cancelled", True)
    assert (failures_told(world), world.client.output(run.id).stderr) == (1, "the details")
    world.tick("1h")
    assert (world.claim(), world.client.job(job).failures, len(world.client.incidents())) == (None, 1, 1)


def test_a_run_that_fails_as_it_is_cancelled_reports_the_failure(world):
    world.add("in 1m", retries=3, deliver=HOOK)
    world.tick("1m")
    claimed = world.claim()
    world.client.cancel(claimed.run.id)
    world.finish(claimed, **BROKEN)
    world.tick()
    assert (world.states(), failures_told(world)) == (["cancelled"], 1)


def test_replacing_a_retry_that_no_worker_took_reports_the_failure(world):
    world.add(retries=1, overlap="replace", deliver=HOOK)
    fail(world)
    world.tick("5s")
    world.tick("55s")
    assert (world.states(), failures_told(world)) == (["cancelled", "queued"], 1)


def test_a_failure_is_reported_though_the_process_that_dropped_its_retry_died(world):
    world.add("in 1m", retries=3, deliver=HOOK)
    assert world.store.runs.take_retry(Lease(fail(world).id), 15_000)
    world.tick("16s")
    world.rescue()
    assert (world.states(), failures_told(world)) == (["error"], 1)


@pytest.mark.parametrize("while_paused", [0, 1, 2])
def test_after_a_resume_the_failures_toward_a_pause_count_afresh(world, while_paused):
    job = world.add(pause_after=2)
    fail(world)
    fail(world)
    for _ in range(while_paused):
        world.result(job, **BROKEN)
    world.client.resume(job)
    fail(world)
    assert world.client.job(job).state == "scheduled"
    fail(world)
    assert world.client.job(job).state == "paused"


def test_a_failure_before_a_pause_by_hand_does_not_count_toward_the_next(world):
    job = world.add(pause_after=2)
    fail(world)
    world.client.pause(job)
    world.client.resume(job)
    fail(world)
    assert world.client.job(job).state == "scheduled"


def stall(world, runs):
    job = world.add("manual", overlap="allow")
    stalled = [world.client.run(job) for _ in range(runs)]
    world.tick("2m")
    Stalls(world.store, world.services.settings, world.finisher, world.watch).run_once()
    assert [each.kind for each in world.client.incidents()] == ["dispatch"]
    return stalled


def test_a_stall_ends_when_the_last_waiting_run_is_cancelled(world):
    first, second = stall(world, 2)
    world.client.cancel(first.id)
    assert len(world.client.incidents()) == 1
    world.client.cancel(second.id)
    assert world.client.incidents() == []


@pytest.mark.parametrize(("state", "kinds"), [("cancelled", []), ("error", ["error"])])
def test_a_stall_ends_with_its_run_however_that_ends(world, state, kinds):
    stall(world, 1)
    world.finish(world.claim(), state=state, error="It broke.")
    assert [each.kind for each in world.client.incidents()] == kinds


def hand_back(world):
    recover_lost_run(world.store, world.finisher, world.claim().lease, handed_back=True)


def test_clean_stops_leave_a_run_all_its_attempts(world):
    world.client.run(world.add("manual"))
    for _ in range(5):
        hand_back(world)
    for state in ("queued", "queued", "lost"):
        world.claim()
        world.tick("16s")
        world.rescue()
        assert world.states() == [state]


def test_a_clean_stop_does_not_repeat_a_run_that_must_not_run_twice(world):
    world.client.run(world.add("manual", on_lost="report", deliver=HOOK))
    hand_back(world)
    [notice] = world.attempts("sent")
    assert (world.states(), "Its worker was stopped." in notice) == (["lost"], True)
