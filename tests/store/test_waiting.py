"""A run that waits, among its job's other runs; and `retry`."""

import pytest

from matins import ConflictError, InputError, NotFoundError
from matins.core.model.run import Result
from matins.runs.attempt import RunError
from matins.runs.step_matching import Call
from tests.support.world import input_of


def act(world, *steps, sleep=None, fail=False):
    """The next run takes these steps, and then sleeps, fails or succeeds. Returns the steps that it had to run."""
    ran = []

    def action(attempt):
        for name in steps:
            if (begun := attempt.journal.begin(Call("test", name.rstrip("!")))).verdict == "run":
                ran.append(name)
                attempt.journal.end(begun.key, b"1", "Boom" if name.endswith("!") else None)
        if sleep:
            attempt.journal.sleep(sleep, Call("sleep", "sleep"))
        if fail:
            raise RunError("Boom")
        attempt.output.write(input_of(attempt))
        return Result("ok")

    world.perform(world.claim(), action)
    return ran


@pytest.mark.parametrize(
    ("overlap", "states"),
    [
        ("skip", ["waiting", "skipped"]),
        ("queue", ["waiting", "queued"]),
        ("replace", ["cancelled", "running"]),
        ("allow", ["waiting", "running"]),
    ],
)
def test_it_counts_as_running_for_overlap(world, overlap, states):
    job = world.add("every 1m", overlap=overlap)
    world.tick("1m")
    act(world, sleep="1h")
    world.tick("1m")
    world.claim()
    assert world.states(job) == states


def test_it_gives_up_its_place_in_a_group_and_takes_one_again(world):
    world.configure(concurrency_groups={"g": 1})
    sleeper, other = (world.client.run(world.add("manual", concurrency_group="g").id) for _ in range(2))
    act(world, sleep="5s")
    running = world.claim()
    world.tick("5s")
    assert (running.run.id, world.claim()) == (other.id, None)
    world.finish(running)
    assert world.claim().run.id == sleeper.id


@pytest.mark.parametrize("way", ["cancel", "remove"])
@pytest.mark.parametrize("when", ["asleep", "just before"])
def test_it_can_be_ended(world, way, when):
    run = world.client.run(world.add("manual").id)
    attempt = world.claim()

    def end():
        world.client.cancel(run.id) if way == "cancel" else world.client.remove(run.job_id)

    if when == "just before":
        end()
    world.perform(attempt, lambda attempt: attempt.journal.sleep("1h", Call("sleep", "sleep")))
    if when == "asleep":
        end()
    world.tick("1h")
    assert (world.claim(), world.client.status().counts.waiting) == (None, 0)
    assert [(each.state, each.wake_at) for each in world.client.runs()] in ([("cancelled", None)], [])


def test_a_pause_lets_it_wake_and_its_skips_are_explained(world):
    job = world.add("every 1h", deliver="webhook:http://127.0.0.1:9")
    world.tick("1h")
    act(world, sleep="5h")
    for _ in range(3):
        world.look("1h")
    assert "sleeps until Mon 2027-01-04 06:00 UTC" in world.attempts("sent")[0]
    world.client.pause(job.id)
    world.tick("2h")
    assert world.claim().run.wakes == 1


def test_lost_workers_are_counted_afresh_after_each_wait(world):
    run = world.client.run(world.add("manual").id)

    def action(attempt):
        for _ in range(3):
            attempt.journal.sleep("1h", Call("sleep", "sleep"))
        return Result("ok")

    for _ in range(4):
        for _ in range(2):
            world.claim()
            world.look("20s")
        world.perform(world.claim(), action)
        world.tick("1h")
    assert world.client.get_run(run.id).state == "ok"


def test_a_worker_that_lost_its_run_records_no_step(world):
    run = world.client.run(world.add("manual").id)
    old = world.claim()
    world.look("20s")
    world.perform(old, lambda attempt: attempt.journal.begin(Call("test", "a")))
    assert (world.steps(run), world.client.get_run(run.id).state) == ([], "queued")


@pytest.mark.parametrize(("from_step", "ran"), [(None, ["c"]), ("b", ["b", "a", "c"]), ("a#2", ["a", "c"])])
def test_a_retry_keeps_the_steps_the_keys_the_input_and_the_occurrence(world, from_step, ran):
    job = world.add("manual")
    old = world.client.access.trigger(job.id, b"payload", None)
    act(world, "a", "b", "a", "c!", fail=True)
    world.advance("1h")
    middle = world.client.retry(old.id)
    act(world, "a", "b", "a", "c!", fail=True)
    new = world.client.retry(middle.id, from_step=from_step)
    assert act(world, "a", "b", "a", "c") == ran
    assert (new.trigger, new.scheduled_for, world.client.output(new.id).output) == (
        "retry",
        old.scheduled_for,
        "payload",
    )
    assert [each.key for each in world.client.steps(new.id)] == [
        each.key for each in world.client.steps(old.id)
    ]
    assert world.steps(old)[-1] == ("c", "error", 1)


def test_a_retry_runs_a_failed_step_between_two_of_its_name(world):
    old = world.client.run(world.add("manual").id)
    act(world, "a", "a!", "a", fail=True)
    new = world.client.retry(old.id)
    act(world, "a", "a", "a")
    assert [step[2] for step in world.steps(new)] == [1, 2, 1]


def test_what_cannot_be_retried(world):
    job = world.add("manual")
    run = world.client.run(job.id)
    with pytest.raises(ConflictError, match="has not ended"):
        world.client.retry(run.id)
    act(world, "fetch")
    with pytest.raises(ConflictError, match="did not fail"):
        world.client.retry(run.id)
    with pytest.raises(NotFoundError, match="Did you mean"):
        world.client.retry(run.id, from_step="fetc")
    with pytest.raises(InputError, match="has no steps"):
        world.client.retry(world.result(job, state="error").id, from_step="a")


def test_a_journal_and_a_kept_input_go_with_their_run(world):
    job = world.add("manual", failure_target="local")
    old = world.client.access.trigger(job.id, b"payload", None)
    act(world, "a", fail=True)
    world.client.retry(old.id)
    act(world, "a")
    world.beat("31d")
    assert [key for key in world.dump() if key.startswith(("step", "shared", "run:"))] == []


@pytest.mark.no_fakeredis
def test_a_backup_holds_journals_and_sleeping_runs(world, tmp_path):
    run = world.client.run(world.add("manual").id)
    act(world, "a", sleep="1h")
    world.client.backup(tmp_path / "backup")
    world.start_afresh()
    world.client.restore(tmp_path / "backup", replace=True)
    world.tick("1h")
    assert (act(world, "a", "b", sleep="1h"), world.client.get_run(run.id).state) == (["b"], "ok")


def test_runs_that_wake_together_go_on_in_order(world):
    runs = [world.client.run(world.add("manual").id) for _ in range(3)]
    for minutes in (1, 2, 3):
        act(world, sleep=f"{minutes}m")
    world.tick("3m")
    assert [world.claim().run.id for _ in runs] == [run.id for run in runs]
