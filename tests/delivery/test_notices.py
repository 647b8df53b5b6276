import pytest

from matins.core.model.time import instant
from tests.store.test_retention import leaked, prune
from tests.support.http_server import Receiver, Response


@pytest.fixture
def pager():
    with Receiver() as server:
        yield server


def types(receiver):
    return [request.json["type"] for request in receiver.requests]


def tick(world, span):
    world.tick(span)
    world.deliver()


def die_of_an_outage(world, receiver, *outputs):
    """The receiver stays down, and has been asked nothing since."""
    job = world.add("@yearly", name="brief", deliver=receiver.target, ladder=["1m"], wrap_response=False)
    receiver.answer = lambda request: Response(503)
    for output in outputs:
        world.result(job, output)
    tick(world, "0s")
    tick(world, "1m")
    assert {entry.state for entry in world.entries()} == {"dead"}
    receiver.requests.clear()
    return job


def test_failures_go_to_the_failure_target_and_a_jobs_own_wins(world, receiver, pager):
    world.configure(delivery={"failure_target": pager.target})
    world.result(world.add(deliver=receiver.target))
    world.result(world.add(deliver=receiver.target), state="error", error="x")
    world.result(world.add(), state="timeout", error="x")
    world.result(world.add(failure_target=receiver.target), state="error", error="x")
    world.result(world.add(failure_target="local"), state="error", error="x")
    world.deliver()
    assert (types(receiver), types(pager)) == (["run.finished", "run.failed"], ["run.failed"] * 2)


def test_a_dead_entry_is_reported_once_and_its_error_stays_on_the_job(world, receiver, pager):
    receiver.script = [410]
    job = world.add(deliver=receiver.target, failure_target=pager.target)
    world.result(job, "confidential")
    world.deliver()
    dead, notice = world.entries()
    assert (types(pager), notice.state) == (["delivery.dead"], "delivered")
    assert f"matins redeliver {dead.id}" in pager.contents[0]
    assert "confidential" not in pager.contents[0]
    assert "410" in world.client.job(job.id).last_delivery_error


def test_there_are_no_notices_about_notices(world, receiver, pager):
    receiver.script, pager.script = [410], [503] * 100
    world.result(world.add("@yearly", deliver=receiver.target, failure_target=pager.target))
    for _ in range(10):
        tick(world, "1h")
    assert [entry.state for entry in world.entries()] == ["dead", "dead"]
    assert (len(receiver.requests), types(pager)) == (1, ["delivery.dead"] * 5)


def test_by_default_a_jobs_other_targets_hear_of_a_death(world, receiver, pager):
    receiver.script = [410]
    world.result(world.add(deliver=[receiver.target, pager.target]))
    world.deliver()
    assert (types(receiver), types(pager)) == (["run.finished"], ["run.finished", "delivery.dead"])


def test_a_jobs_own_ladder(world, receiver):
    receiver.script = [503]
    world.result(world.add(deliver=receiver.target, ladder="10s,1m"))
    world.deliver()
    assert instant(world.entries()[0].next_retry_at) == world.now + 10_000


def test_a_one_time_result_is_heard_of_after_an_overnight_outage(world, receiver):
    die_of_an_outage(world, receiver, "Take the bread out", "Second " + "x" * 5000)
    for _ in range(12):
        tick(world, "59m")
        tick(world, "1m")
    del receiver.answer
    for _ in range(3):
        tick(world, "1h")

    assert (types(receiver), len(set(receiver.ids))) == (["delivery.missed"] * 13, 1)
    notice = receiver.contents[-1]
    assert all(
        text in notice for text in ("Take the bread out", "Second", "brief", "matins redeliver --dead")
    )
    assert all(entry.id in notice and entry.state == "dead" for entry in world.entries())
    assert len(notice) < 1900


def test_the_standing_notice_blocks_nothing_and_follows_any_success(world, receiver):
    job = die_of_an_outage(world, receiver, "old")
    del receiver.answer
    world.result(job, "fresh")
    world.deliver()
    assert types(receiver) == ["run.finished", "delivery.missed"]


@pytest.mark.parametrize("action", ["redeliver_dead", "discard_dead"])
def test_dealing_with_the_dead_withdraws_the_notice_and_leaves_no_key(world, receiver, action):
    job = die_of_an_outage(world, receiver, "a", "b")
    del receiver.answer
    getattr(world.client, action)()
    tick(world, "2h")
    assert receiver.contents == (["a", "b"] if action == "redeliver_dead" else [])
    healed = world.client.job(job.id)
    assert (healed.dead, healed.undelivered, healed.last_delivery_error) == (0, 0, None)
    world.client.remove(job.id)
    prune(world)
    assert leaked(world) == {"secrets"}
