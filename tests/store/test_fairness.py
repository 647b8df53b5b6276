"""Who starts next when the workers are full. A test's worker has one slot, unless it says that it has more free."""

from collections import Counter

import pytest

from matins.beat.republishing import Republishing
from matins.beat.stalls import Stalls
from tests.store.test_retention import leaked
from tests.support.world import SEPARATE_BROKER


def queue(world, count, name, **options):
    job = world.add("manual", name=name, overlap="allow", **options)
    return [world.client.run(job).id for _ in range(count)]


def started(world, count, each_takes="0s"):
    names = []
    while len(names) < count and (attempt := world.claim()):
        names.append(attempt.job.name)
        world.advance(each_takes)
        world.finish(attempt)
    return "".join(names)


@pytest.mark.parametrize("broker_url", [None, SEPARATE_BROKER])
@pytest.mark.parametrize(("busy", "other"), [("a", "b"), (None, "b"), ("a", None)])
def test_a_newcomer_starts_at_the_next_free_slot(world, busy, other, broker_url):
    world.configure(broker_url=broker_url)
    queue(world, 30, "x", tenant=busy)
    assert started(world, 3) == "xxx"
    queue(world, 2, "y", tenant=other)
    assert started(world, 5) == "yxyxx"


def test_tenants_take_turns_and_each_keeps_its_order(world):
    runs = {
        name: queue(world, 6, name, tenant=tenant)
        for name, tenant in zip("abd", ["a", "b", None], strict=True)
    }
    order = []
    for attempt in iter(world.claim, None):
        order.append((attempt.job.name, attempt.run.id))
        world.finish(attempt)
    for first in range(0, 18, 3):
        assert sorted(name for name, _ in order[first : first + 3]) == ["a", "b", "d"]
    assert {name: [id for of, id in order if of == name] for name in runs} == runs
    for job in world.client.jobs():
        world.client.remove(job)
    world.tick("1s")
    assert not leaked(world)


def test_a_tenant_with_one_run_at_a_time_does_not_stay_a_newcomer(world):
    queue(world, 10, "d")
    job = world.add("manual", name="a", tenant="a")
    for _ in range(10):
        world.client.run(job)
    assert Counter(started(world, 10)) == {"a": 5, "d": 5}


@pytest.mark.parametrize("tenant", [None, "acme"])
@pytest.mark.parametrize("order", ["lnh", "hnl", "nlh", "lhn"])
def test_a_higher_priority_goes_first(world, tenant, order):
    for name in order:
        queue(world, 3, name, tenant=tenant, priority={"h": "high", "n": "normal", "l": "low"}[name])
    assert started(world, 9) == "hhhnnnlll"


def test_a_priority_gives_no_edge_over_another_tenant(world):
    queue(world, 5, "h", tenant="a", priority="high")
    queue(world, 5, "l", tenant="b", priority="low")
    assert started(world, 6) == "hlhlhl"


@pytest.mark.parametrize("tenant", [None, "acme"])
def test_no_priority_starves(world, tenant):
    for name, priority, count in (("h", "high", 40), ("n", "normal", 5), ("l", "low", 5)):
        queue(world, count, name, tenant=tenant, priority=priority)
    order = started(world, 36, each_takes="5s")
    assert order.replace("h", "") == "nln"
    assert order.index("n") >= 10


def test_a_raised_priority_reaches_the_runs_that_wait(world):
    queue(world, 3, "x")
    queue(world, 2, "y")
    world.client.edit("y", priority="high")
    assert started(world, 5) == "yyxxx"


def test_only_as_many_are_sent_out_as_a_worker_has_room_for(world):
    runs = queue(world, 20, "a", tenant="a")
    assert world.broker.depth("runs") == 1
    assert world.client.get_run(runs[1]).waiting_for == "turn"
    assert world.client.status().queued == world.client.within("a").status().queued == {"default": 20}
    world.claim(free=7)
    assert world.broker.depth("runs") == 7


def test_a_plain_run_goes_straight_to_the_broker(world):
    queue(world, 20, "d")
    assert world.broker.depth("runs") == 20
    assert not [key for key in world.dump() if key.startswith(("wait", "tenant", "offers", "ready"))]


def test_a_lost_offer_is_sent_again_without_waiting_for_the_backlog(world):
    queue(world, 20, "d")
    queue(world, 2, "a", tenant="a")
    world.broker.queues["runs"].popleft()
    world.advance("2s")
    assert started(world, 1) == "d"
    world.tick()
    assert started(world, 1) == "a"


def test_a_lost_offer_is_sent_again_to_idle_workers(world):
    queue(world, 2, "a", tenant="a")
    world.broker.queues.clear()
    republishing = Republishing(world.store.queues, world.store.broker)
    for _ in range(3):
        world.advance("1s")
        republishing.run_once()
    assert started(world, 2) == "aa"


def test_cancelling_the_run_on_offer_sends_out_the_next(world):
    first, second, third = queue(world, 3, "a", tenant="a")
    world.client.cancel(second)
    world.client.cancel(first)
    assert world.claim().run.id == third


def test_a_second_attempt_does_not_wait_behind_its_tenants_backlog(world):
    first, *_ = queue(world, 10, "a", tenant="a")
    world.claim()
    world.tick("16s")
    world.rescue()
    assert first in [world.claim().run.id for _ in range(2)]


def test_each_job_that_waits_for_a_pool_with_no_worker_is_told(world):
    for name in "xyz":
        queue(world, 1, name, tenant="a", pool="gpu")
    world.tick("2m")
    Stalls(world.store, world.services.settings, world.finisher, world.watch).run_once()
    assert sorted(each.job_name for each in world.client.incidents()) == ["x", "y", "z"]
