"""An edit changes what it names, and nothing else."""

import pytest

from matins import InputError
from matins.core.model.time import HOUR, instant
from tests.support.world import at


@pytest.mark.parametrize(
    ("schedule", "again"),
    [
        ("every 20d", "every 20d"),
        ("every 20d", "Every 480h"),
        ("every 3 weeks on monday at 9", "every 3 weeks on monday at 9"),
        ("every 20d until 2028-01-01", "every 20d until 2028-01-01"),
        ("every 20d; @yearly", "@yearly; every 20d; 2027-12-01T09:00"),
    ],
)
def test_the_same_schedule_keeps_its_next_run(world, schedule, again):
    job = world.add(schedule)
    world.tick("8d")
    before = world.client.job(job.id).next_run_at
    assert world.client.edit(job, schedule=again).next_run_at == before


def test_it_keeps_a_waiting_retry_and_a_hold(world):
    retried, held = world.add("every 1h", retries=1), world.add("every 1h", prompt="Go")
    world.tick("1h")
    for claimed in [world.claim(), world.claim()]:
        quota = {"fault": "quota", "wait": 5 * HOUR} if claimed.job.prompt else {}
        world.finish(claimed, "error", error="No.", **quota)
    world.advance("1s")
    world.client.edit(retried, schedule="every 1h")
    assert world.states(retried) == ["queued"]
    assert world.client.edit(held, schedule="every 1h").held_until


def test_a_span_from_now_is_another_time_when_it_is_typed_again(world):
    job = world.add("in 1h")
    world.advance("10m")
    assert instant(world.client.edit(job, schedule="in 1h").next_run_at) == world.now + HOUR


def test_without_its_start_an_interval_counts_from_now_unless_it_has_begun(world):
    asleep, begun = (world.add("every 1h", start=start) for start in ("2027-06-01", "2027-01-04T00:05"))
    world.tick("10m")
    assert instant(world.client.edit(asleep, start=None).next_run_at) == world.now + HOUR
    assert instant(world.client.edit(begun, start=None).next_run_at) == at("2027-01-04T01:05Z")


@pytest.mark.parametrize(
    "options",
    [
        {"schedule": "every 7h", "start": "2027-06-01T09:00"},
        {"schedule": "every 7h starting 2027-06-01 at 9:00"},
    ],
)
def test_a_new_zone_moves_an_intervals_start(world, options):
    job = world.client.edit(world.add(**options), tz="Asia/Tokyo")
    assert instant(job.next_run_at) == at("2027-06-01T09:00+09:00")


def test_a_follower_can_lose_its_schedule(world):
    job = world.client.edit(world.add(after=world.add().id), schedule="")
    assert (job.schedule, job.state, job.next_run_at) == ("manual", "scheduled", None)


@pytest.mark.parametrize("action", [{"script": __file__, "prompt": ""}, {"command": "true"}])
def test_the_options_of_an_action_go_with_it_and_are_named(world, action):
    job = world.client.edit(world.add(prompt="Go", max_turns=3), **action)
    assert (job.prompt, job.max_turns) == (None, None)
    assert job.notices == ["Its max_turns was removed, since it no longer has a prompt."]


def test_followers_are_counted_in_a_batch_too(world):
    follower = {"after": world.add().id, "command": "true"}
    with pytest.raises(InputError, match="limit is 100"):
        world.client.add_many([follower] * 101)
    first, *_ = world.client.add_many([follower] * 100)
    world.client.edit(first, **follower)
    with pytest.raises(InputError, match="limit is 100"):
        world.client.edit(world.add(), **follower)


def test_two_zones_are_refused(world):
    with pytest.raises(InputError, match="the same option"):
        world.add(tz="UTC", timezone="Asia/Tokyo")
