"""What a job leaves in the store is bounded, and no result is dropped for that."""

import os

import pytest

from matins.core.errors import BusyError

HOOK = "webhook:http://127.0.0.1:9/hook"
OPS = "webhook:http://127.0.0.1:9/ops"


@pytest.fixture
def job(world):
    world.configure(store={"max_undelivered": 20}, delivery={"home": [OPS], "ladder": []})
    return world.add(name="pile", deliver=HOOK)


def pile_up(world, job, count, output="done"):
    for _ in range(count):
        world.result(job, output)
        world.attempts("permanent")


def warnings(world):
    world.beat()
    said = [each for each in world.attempts("sent") if "piling up" in each]
    return list(dict.fromkeys(said))


def test_the_owner_is_warned_early_and_then_the_job_is_held(world, job):
    pile_up(world, job, 1)
    assert warnings(world) == []
    pile_up(world, job, 1)
    [warning] = warnings(world)
    assert warning.startswith("Job 'pile': Its undelivered results are piling up (2).")
    assert "will be held" in world.client.job(job.id).problems[0]
    pile_up(world, job, 17)
    assert warnings(world) == []
    pile_up(world, job, 1)
    [warning] = warnings(world)
    assert "the job is held" in warning
    assert any("Job pile" in each and "is held" in each for each in world.client.status().problems)

    world.tick("1m")
    [skipped] = world.client.runs(job.id, limit=1)
    assert (skipped.state, "undelivered" in skipped.error) == ("skipped", True)
    with pytest.raises(BusyError, match="undelivered"):
        world.store.runs.request(job.id, world.store.jobs.get(job.id).definition, {"event": None}, "event")
    assert len(world.client.deliveries(job.id, state="dead")) == 20


def test_the_hold_ends_when_there_is_room_and_the_warning_when_little_is_left(world, job):
    pile_up(world, job, 20)
    warnings(world)
    world.client.discard(world.entries(job)[0].id)
    world.tick("1m")
    world.finish(world.claim())
    world.attempts("permanent")
    assert warnings(world) == []
    world.client.discard_dead()
    assert world.client.job(job.id).problems == []
    assert not {"backlogs", "untold"} & set(world.dump())


def test_raising_the_limit_ends_the_hold(world, job):
    pile_up(world, job, 20)
    world.configure(store={"max_undelivered": 30})
    world.tick("1m")
    assert world.claim()


def test_a_manual_run_ignores_the_hold(world, job):
    pile_up(world, job, 21)
    assert world.states(job) == ["ok"] * 21


def test_their_size_counts_too_and_so_does_the_inbox(world):
    world.configure(store={"max_undelivered_size": "100kB"})
    job = world.add(deliver="origin")
    for _ in range(4):
        world.result(job, os.urandom(30_000).hex())
    assert "is held" in world.client.job(job.id).problems[-1]


def test_a_result_is_stored_once_however_many_targets_wait_for_it(world):
    text = os.urandom(3000).hex()
    world.result(world.add(deliver=[HOOK, OPS, "origin"], wrap_response=False), f"\n{text}\n")
    large = [key.partition(":")[0] for key, value in world.dump().items() if len(repr(value)) > 3000]
    assert sorted(large) == ["memory", "output"]  # the first is for --context-from
    assert world.attempts("sent") == [text, text]
    assert world.client.inbox()[0].content == text


@pytest.mark.parametrize(("schedule", "remembered"), [("in 1m", None), ("@yearly", "done")])
def test_a_completed_job_forgets_its_output_with_its_last_run(world, schedule, remembered):
    job = world.add(schedule)
    world.result(job)
    world.beat("1m")
    if attempt := world.claim():
        world.finish(attempt)
    assert world.store.memory.answer(job.id, None).text == "done"
    world.beat("31d")
    assert world.store.memory.answer(job.id, None).text == remembered


def test_the_owner_is_warned_of_many_jobs_with_one_result_each(world):
    world.configure(store={"max_undelivered": 15})
    for _ in range(30):
        world.result(world.add("manual", deliver="origin"))
    world.beat()
    assert [each.type for each in world.entries()].count("store.unclaimed") == 1
    assert any("reached 30 across all jobs" in each for each in world.client.status().problems)
