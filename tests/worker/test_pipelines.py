"""Several leaders, other outcomes, and what a follower is given."""

import json

import pytest

from matins import InputError


@pytest.fixture
def stage(world):
    return lambda name, command=None, **more: world.add(
        "manual", name=name, command=command or f"echo {name}", **more
    )


def outputs(world, job):
    return [world.client.output(run.id).output for run in reversed(world.client.runs(job.id))]


def test_a_job_waits_for_all_its_leaders_and_gets_the_latest_run_of_each(world, stage, code):
    a, b = stage("a", "echo . >> n; wc -l < n", workdir=code.folder), stage("b")
    join = stage("join", "cat", after=["a", "b"])
    for job in (a, a):
        world.run(job)
    assert world.states(join) == []
    for job in (b, b):
        world.run(job)
    assert outputs(world, join) == ["2\nb\n"]
    world.run(a)
    assert outputs(world, join) == ["2\nb\n", "3\nb\n"]


def test_a_diamond_runs_its_last_job_once(world, stage):
    top = stage("top")
    for name in "ab":
        stage(name, after="top")
    join = stage("join", "cat", after=["a", "b"])
    world.run(top)
    assert outputs(world, join) == ["a\nb\n"]


def test_backfills_are_paired_day_by_day(world, stage):
    for name in "ab":
        world.add("@daily", name=name, command='echo "$MATINS_SCHEDULED_FOR" | cut -c9-10')
    join = stage("join", "cat", after=["a", "b"])
    for name in "ab":
        world.client.backfill(name, "2027-01-01", "2027-01-02")
        world.work()
    assert outputs(world, join) == ["01\n01\n", "02\n02\n"]


def test_a_follower_gets_each_leaders_output_files_and_state(world, stage):
    a, b = stage("a", 'echo rows > "$MATINS_FILES/x.csv"; echo made'), stage("b", "echo half; exit 3")
    shown = 'cd "$MATINS_INPUTS"; echo $MATINS_LEADER_STATE; cat a/output a/files/x.csv b/output b/run.json'
    join = stage("join", shown, after="a", after_done="b")
    failed = [world.run(job)[0] for job in (a, b)][1]
    *lines, about = outputs(world, join)[0].splitlines()
    assert lines == ["error", "made", "rows", "half"]
    assert {"run_id": failed.id, "exit_code": 3}.items() <= json.loads(about).items()


@pytest.mark.parametrize(
    ("command", "started"), [("true", ["after", "after_done"]), ("false", ["after_done", "after_failure"])]
)
def test_which_followers_an_outcome_starts(world, stage, command, started):
    leader = stage("leader", command)
    followers = {how: stage(how, **{how: "leader"}) for how in ("after", "after_done", "after_failure")}
    run, _ = world.run(leader)
    assert [how for how, job in followers.items() if world.states(job)] == started
    assert len(run.followers) == 2


def test_a_failure_is_followed_only_once_the_retries_are_spent(world, stage):
    run, _ = world.run(stage("leader", "false", retries=1))
    follower = stage("cleanup", after_failure="leader")
    assert world.states(follower) == []
    world.go_on(run, "1h")
    assert world.states(follower) == ["ok"]


def test_a_round_with_a_failed_leader_is_skipped_until_that_is_mended(world, stage, code):
    a, b = stage("a"), stage("b", "cat mended", workdir=code.folder)
    join = stage("join", "cat", after=["a", "b"])
    failed = [world.run(job)[0] for job in (a, b)][1]
    (code.folder / "mended").write_text("b")
    world.client.retry(failed.id)
    world.work()
    assert (world.states(join), outputs(world, join)[1]) == (["skipped", "ok"], "a\nb\n")


def test_the_owner_is_told_once_when_a_side_never_comes(world, stage, receiver):
    a, b = stage("a"), stage("b")
    join = stage("join", after=["a", "b"], after_wait="1h", failure_target=receiver.target)
    world.run(a)
    for span in ("59m", "2m", "2m"):
        world.look(span)
        world.deliver()
    [notice] = [each.json for each in receiver.requests]
    assert (notice["type"], "since b did not end" in notice["data"]["content"]) == ("job.unpaired", True)
    world.run(b)
    assert world.states(join) == []
    world.run(a)
    assert (world.states(join), world.client.incidents()) == (["ok"], [])


@pytest.mark.parametrize(("stops", "states"), [(False, ["ok"]), (True, [])])
def test_a_silent_leader_can_start_no_follower(world, stage, stops, states):
    leader = stage("gate", "true", stop_if_silent=stops)
    follower = stage("next", after="gate")
    world.run(leader)
    assert world.states(follower) == states


def test_a_circle_through_any_kind_of_leader_is_refused(world, stage):
    for name, more in {"a": {}, "b": {}, "c": {"after": ["a", "b"]}}.items():
        stage(name, **more)
    with pytest.raises(InputError, match="cycle"):
        world.client.edit("b", after_failure="c")


def test_what_waited_for_a_removed_job_is_not_kept(world, stage):
    a, _ = stage("a", 'echo 1 > "$MATINS_FILES/x"'), stage("b")
    stage("join", after=["a", "b"])
    world.run(a)
    world.client.remove("join")
    assert [name for name in world.dump() if name.startswith(("arrivals", "shared"))] == []


@pytest.mark.slow
def test_an_output_of_100_mb_is_handed_on_whole(world, stage):
    leader = stage("rows", "head -c 100000000 /dev/zero | tr '\\0' x")
    follower = stage("count", "tr -cd x | wc -c", after="rows")
    world.run(leader)
    assert outputs(world, follower) == ["100000000\n"]
    world.start_afresh()


def test_an_ordinary_run_is_never_paired_with_a_backfills(world, stage):
    a, b = (
        world.add("@daily", name=name, command='echo "$MATINS_SCHEDULED_FOR" | cut -c9-10') for name in "ab"
    )
    join = stage("join", "cat", after=["a", "b"])
    for leader in (a, b):
        world.run(a)
        world.client.backfill(leader.id, "2027-01-01", "2027-01-02")
        world.work()
    world.run(b)
    assert outputs(world, join) == ["01\n01\n", "02\n02\n", "04\n04\n"]


def test_a_failed_round_cannot_be_mended_after_its_wait(world, stage, code):
    a, b = stage("a"), stage("b", "cat mended", workdir=code.folder)
    join = stage("join", after=["a", "b"], after_wait="1h")
    for job in (a, b):
        world.run(job)
    (code.folder / "mended").touch()
    world.advance("2h")
    world.run(b)
    assert world.states(join) == ["skipped"]


def test_a_quiet_gate_ends_the_round_with_no_alarm(world, stage):
    leaders = stage("a"), stage("gate", "true", stop_if_silent=True)
    join = stage("join", after=["a", "gate"], after_wait="1h")
    for job in leaders:
        world.run(job)
    world.look("2h")
    assert (world.states(join), world.client.incidents()) == ([], [])
    assert [name for name in world.dump() if name.startswith(("arrivals", "shared"))] == []


@pytest.mark.slow
def test_a_long_output_is_handed_on_after_a_failure_too(world, stage):
    leader = stage("rows", "head -c 17000000 /dev/zero; exit 3")
    follower = stage("count", "wc -c", after_failure="rows")
    world.run(leader)
    assert outputs(world, follower) == ["17000000\n"]
