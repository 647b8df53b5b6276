"""A store that is emptied, or that another program writes to."""

from contextlib import suppress

import pytest

from matins.beat.telling import Telling
from matins.core.errors import NotFoundError
from matins.core.model.mishap import Mishap
from matins.store.limits import Limits

HOOK = "webhook:http://127.0.0.1:9/hook"


def empty(world):
    world.redis.delete(*world.redis.keys(world.key("*")))
    world.store.limits.write(Limits.of(world.settings), replace=False, again=True)


def told(world):
    return [(each.type, each.target) for each in world.entries() if each.type.startswith("store.")]


def test_a_store_that_was_emptied_is_reported_for_a_day(world):
    world.add()
    empty(world)
    world.beat()
    assert [each.type for each in world.client.inbox()] == ["store.emptied"]
    assert any("was emptied" in each for each in world.client.status().problems)
    world.advance("25h")
    assert not any("was emptied" in each for each in world.client.status().problems)


@pytest.mark.no_fakeredis  # which takes no flags in a script
def test_a_restore_ends_the_report(world, tmp_path):
    job = world.add()
    world.client.backup(tmp_path / "backup")
    empty(world)
    world.beat()
    world.client.restore(tmp_path / "backup")
    assert [each.id for each in world.client.jobs()] == [job.id]
    assert not any("was emptied" in each for each in world.client.status().problems)


@pytest.mark.parametrize(
    ("delivery", "hears"),
    [
        ({"failure_target": [HOOK + "/ops"], "home": [HOOK + "/home"]}, "/ops"),
        ({"home": [HOOK + "/home"]}, "/home"),
        ({}, "/job"),
    ],
)
def test_who_is_told(world, delivery, hears):
    world.configure(delivery=delivery)
    for _ in range(2):
        job = world.add(deliver=HOOK + "/job")
    world.redis.set(world.key(f"line:{job.id}"), "junk")
    world.tick("1m")
    world.beat()
    world.beat()
    assert told(world) == [("store.damaged", HOOK + hears)]


def test_only_the_latest_notices_that_have_arrived_are_kept(world):
    world.configure(delivery={"home": [HOOK]})
    for _ in range(103):
        world.store.mishaps.note(Mishap("full"))
        Telling(world.store, world.services.settings, world.services.composer).run_once()
        world.attempts("sent")
        world.advance("2h")
    assert len(world.entries()) == 100
    assert len([key for key in world.dump() if key.startswith("entry:")]) == 100


def populate(world):
    world.configure(concurrency_groups={"g": 1})
    job = world.add(name="lead", deliver=[HOOK, "origin"], concurrency_group="g", retries=1)
    follower = world.add("", after=job.id, overlap="allow")
    world.result(job, "x" * 9000)
    world.attempts("permanent")
    world.finish(world.claim(), "error", error="It broke.")
    world.result(job)
    world.attempts("transient")
    world.finish(world.claim())
    return job, follower


@pytest.mark.no_fakeredis
@pytest.mark.slow
def test_no_key_of_the_wrong_type_stops_a_job_unseen_or_blocks_its_removal(world):
    populate(world)
    kinds = {key.partition(":")[0] for key in world.dump()} - {"format", "oldest-reader"}
    kinds |= {"line", "parallel", "held", "group", "leases", "roles", "limits", "clock", "untold", "mishaps"}
    for kind in sorted(kinds):
        world.start_afresh()
        job, follower = populate(world)
        keys = world.redis.keys(world.key(kind)) + world.redis.keys(world.key(f"{kind}:*"))
        own = {
            "line": f"line:{job.id}",
            "parallel": f"parallel:{job.id}",
            "held": f"held:{job.id}",
            "group": "group:g",
        }
        for key in keys or [world.key(own.get(kind, kind))]:
            was_text = world.redis.type(key) == b"string" or kind == "clock"
            world.redis.delete(key)
            world.redis.rpush(key, "junk") if was_text else world.redis.set(key, "junk")

        world.beat("1m")
        ran = (attempt := world.claim()) and attempt.run.job_id == job.id and world.finish(attempt)
        world.beat()
        world.attempts("sent")
        world.client.jobs(), world.client.runs(), world.client.deliveries(), world.client.inbox()
        assert ran or any(
            "wrong type" in each or "cannot be read" in each for each in world.client.doctor()
        ), kind
        for each in (follower, job):
            with suppress(NotFoundError):  # it was in the key that is lost
                world.client.remove(each.id)
        assert world.client.jobs() == [], kind


def test_a_key_of_the_wrong_type_is_kept_and_named(world):
    job = world.add()
    world.redis.set(world.key(f"line:{job.id}"), "junk")
    world.tick("1m")
    assert world.claim().run.job_id == job.id
    assert world.redis.get(world.key(f"damaged:line:{job.id}")) == b"junk"
    assert any(f"line:{job.id} had the wrong type" in each for each in world.client.status().problems)
