import pytest

from matins import InputError
from tests.support.world import input_of


def test_a_follower_runs_once_with_its_leaders_output_and_only_on_success(world):
    leader = world.add(name="build")
    follower = world.add(None, after="Build", command='cat; cat "$MATINS_INPUT_FILE"')
    assert (follower.state, follower.next_run_at, follower.after) == ("scheduled", None, leader.id)
    world.result(leader, state="error", error="x")
    world.client.run(leader)
    claimed = world.claim()
    result = world.finish(claimed, output="v2 ")
    world.finisher.finish_run(claimed.lease, claimed.run, claimed.job, result)  # as after a lost reply
    world.work()
    [run] = world.client.runs(follower)
    assert (run.trigger, world.client.output(run).output) == ("after", "v2 v2 ")
    assert not [key for key in world.dump() if key.startswith("shared:")]


def test_followers_share_one_input_until_the_last_has_ended(world):
    leader = world.add()
    first, *_ = (world.add(None, after=leader.id) for _ in range(3))
    world.result(leader, "v3")
    assert len([key for key in world.dump() if key.startswith("shared:")]) == 1
    world.client.remove(first)
    for _ in range(2):
        claimed = world.claim()
        assert input_of(claimed) == b"v3"
        world.finish(claimed)
    assert not [key for key in world.dump() if key.startswith("shared:")]


def test_a_follower_keeps_its_overlap_policy_and_its_pause(world):
    leader = world.add()
    follower = world.add("manual", after=leader.id, pool="elsewhere")
    world.result(leader)
    world.result(leader)
    world.client.pause(follower)
    world.result(leader)
    assert world.states(follower) == ["queued", "skipped"]


def test_cycles_are_refused(world):
    world.add(name="a")
    world.add(name="b", after="a")
    world.add(name="c", after="b")
    for leader in "ac":
        with pytest.raises(InputError, match="cycle"):
            world.client.edit("a", after=leader)
    with pytest.raises(InputError, match="no job 'd'"):
        world.add(after="d")


def test_a_follower_whose_leader_is_removed_says_so(world):
    leader = world.add()
    follower = world.add(after=leader.id)
    world.client.remove(leader)
    assert "has been removed" in world.client.job(follower).problems[0]
    world.client.remove(follower)
    assert leader.id not in str(world.dump())
