"""A store at its maxmemory, and one that takes no writes at all."""

from contextlib import closing

import pytest

from matins.core.errors import StoreFullError
from matins.store.connection import connect
from matins.store.leases import Lease
from tests.support.world import SEPARATE_BROKER, World

pytestmark = pytest.mark.no_fakeredis


@pytest.fixture
def world(own_redis, tmp_path):
    with connect(own_redis.url) as redis, closing(World(redis, tmp_path)) as world:
        yield world


def fill(world):
    world.redis.config_set("maxmemory", 1)


def test_it_can_be_read(world, tmp_path):
    job = world.add(deliver="origin")
    run = world.result(job, "kept")
    fill(world)
    client = world.client
    assert [each.id for each in client.jobs()] == [job.id]
    assert [each.id for each in client.runs(job.id)] == [run.id]
    assert client.output(run.id).output == "kept"
    assert [each.content[-4:] for each in client.inbox()] == ["kept"]
    status = client.status()
    assert status.blocked
    assert "is full" in status.problems[0]
    assert "is full" in client.doctor()[0]
    client.backup(tmp_path / "full.backup")
    assert (tmp_path / "full.backup").stat().st_size


def test_it_can_be_emptied(world):
    world.configure(delivery={"ladder": []})
    job, other = world.add(deliver="origin"), world.add(deliver="webhook:http://127.0.0.1:9/hook")
    world.result(job)
    world.result(other)
    world.attempts("permanent")
    queued = world.client.run(job.id)
    fill(world)
    client = world.client
    assert client.pause(job.id).state == "paused"
    assert client.edit(other.id, deliver="local").deliver == ["local"]
    assert client.cancel(queued.id).state == "cancelled"
    client.acknowledge(client.inbox()[0].id)
    assert client.discard_dead() == 1
    client.remove(job.id)
    client.remove(other.id)
    assert (client.jobs(), client.runs(), client.deliveries()) == ([], [], [])


def test_it_takes_no_new_work(world):
    job = world.add()
    run = world.client.run(job.id)
    fill(world)
    before = world.dump()
    with pytest.raises(StoreFullError, match="Raise its maxmemory"):
        world.add()
    with pytest.raises(StoreFullError):
        world.client.run(job.id)
    with pytest.raises(StoreFullError):
        world.tick("1m")
    with pytest.raises(StoreFullError):
        world.store.runs.claim(
            Lease(run.id), queue="runs", stamp=0, worker="w", length=1, features=["command"]
        )
    assert world.dump() == before


def test_work_that_has_begun_is_finished_and_delivered_and_the_owner_is_told_once(world, receiver):
    world.client.run(world.add(deliver=receiver.target, wrap_response=False).id)
    attempt = world.claim()
    fill(world)
    world.finish(attempt, output="the result")
    for _ in range(3):
        world.beat("1m")
        world.deliver()
    assert [request.json["type"] for request in receiver.requests] == ["run.finished", "store.full"]
    assert "The store is full" in receiver.requests[1].json["data"]["content"]


def test_the_beat_goes_on_to_prune_what_is_old_or_beyond_a_lowered_limit(world):
    old, busy = world.add("@yearly"), world.add()
    world.result(old)
    world.advance("29d")
    runs = [world.result(busy).id for _ in range(70)]
    fill(world)
    world.configure(store={"keep_runs": 2})
    world.beat("2d")
    assert [run.id for run in world.client.runs()] == runs[:-3:-1]


def test_a_broker_that_is_down_stops_no_other_duty(world):
    world.configure(broker_url=SEPARATE_BROKER)
    job = world.add("@yearly")
    world.result(job)
    world.client.run(world.add("@yearly").id)
    world.broker.down = True
    world.beat("31d")
    assert world.client.runs(job.id) == []


def test_a_store_that_refuses_writes_is_not_taken_for_a_lack_of_roles(world):
    world.add()
    world.redis.config_set("min-replicas-to-write", 1)
    status = world.client.status()
    assert status.blocked
    [problem] = status.problems
    assert "min-replicas-to-write" in problem
