"""A platform rejects the credentials."""

import pytest

from matins.core.model.time import instant
from tests.store.test_retention import leaked, prune
from tests.support.http_server import Receiver, Response
from tests.support.platforms import TOKEN, Telegram


@pytest.fixture
def telegram(world):
    with Telegram() as server:
        set_token(world, server, "1:wrong")
        yield server


def set_token(world, telegram, token, **more):
    world.configure(platforms={"telegram": {"token": token, "api_url": telegram.url}}, **more)
    world.review_credentials()


def go_on(world, span="0s"):
    world.tick(span)
    for _ in range(2):
        world.deliver()
        world.review_credentials()


def add(world, **options):
    return world.add("@yearly", **{"deliver": "telegram:555", "wrap_response": False} | options)


def types(receiver):
    return [request.json["type"] for request in receiver.requests]


def test_the_lane_outwaits_its_ladder_and_drains_in_order_when_mended(world, telegram):
    first, second = add(world, ladder=["1m"]), add(world, ladder=["1m"])
    world.result(first, "a")
    go_on(world)
    world.result(second, "b")
    go_on(world)
    assert {(each.job_id, each.kind) for each in world.client.incidents()} == {
        (first.id, "credentials"),
        (second.id, "credentials"),
    }
    for _ in range(30):
        go_on(world, "1h")
    assert [(each.state, len(each.rungs_left)) for each in world.entries()] == [
        ("retrying", 1),
        ("pending", 1),
    ]
    assert "401" in world.client.job(first.id).last_delivery_error

    set_token(world, telegram, TOKEN)
    go_on(world)
    assert telegram.shown == ["a", "b"]
    assert world.client.incidents() == []
    assert world.client.job(first.id).last_delivery_error is None
    assert not [key for key in world.dump() if key.startswith("reject")]


def test_the_tries_grow_apart(world, telegram):
    world.result(add(world))
    rests = []
    for _ in range(7):
        go_on(world, f"{rests[-1] if rests else 0}m")
        rests.append((instant(world.entries()[0].next_retry_at) - world.now) // 60_000)
    assert rests == [1, 1, 2, 4, 8, 15, 15]


def test_a_mending_during_a_send_is_not_missed(world, telegram):
    world.result(add(world))
    go_on(world)
    world.tick("1m")
    claimed = world.claim_entry()
    set_token(world, telegram, TOKEN)
    world.store.entries.settle(claimed.lease, "rejected", "HTTP 401")
    go_on(world)
    assert telegram.shown == ["done"]


def test_a_successful_run_closes_only_the_incidents_of_runs(world, telegram, receiver):
    job = add(world, failure_target=receiver.target)
    world.result(job)
    go_on(world)
    world.result(job, state="error", error="x")
    world.result(job)
    go_on(world)
    assert [each.kind for each in world.client.incidents()] == ["credentials"]
    assert types(receiver) == ["delivery.rejected", "run.failed", "job.recovered"]


def test_a_reminder_follows_each_cooldown_until_it_is_acknowledged(world, telegram, receiver):
    world.result(add(world, failure_target=receiver.target), "confidential")
    for span in ("0s", "5h", "1h"):
        go_on(world, span)
    world.client.acknowledge_incident(world.client.incidents()[0].id)
    go_on(world, "7h")
    assert types(receiver) == ["delivery.rejected"] * 2
    assert "telegram:555" in receiver.contents[0]
    assert "confidential" not in receiver.contents[0]


@pytest.mark.parametrize(
    ("failure_target", "told"),
    [(None, True), ("telegram:555", True), ("telegram:777", True), ("local", False)],
)
def test_the_alert_takes_another_way_than_the_rejected_token(world, telegram, receiver, failure_target, told):
    world.result(add(world, deliver=["telegram:555", receiver.target], failure_target=failure_target))
    go_on(world)
    assert types(receiver) == ["run.finished", *["delivery.rejected"] * told]
    assert len(world.client.incidents()) == 1


def test_the_settings_failure_target_serves_when_the_jobs_own_is_rejected(world, telegram, receiver):
    set_token(world, telegram, "1:wrong", delivery={"failure_target": receiver.target})
    world.result(add(world, failure_target="telegram:555"), state="error", error="x")
    go_on(world)
    assert types(receiver) == ["delivery.rejected"]


def test_a_failure_target_that_works_is_the_only_one_told(world, telegram, receiver):
    with Receiver() as pager:
        world.result(add(world, deliver=["telegram:555", receiver.target], failure_target=pager.target))
        go_on(world)
    assert (types(receiver), types(pager)) == (["run.finished"], ["delivery.rejected"])


def test_discarding_what_waits_closes_its_incident_and_leaves_no_key(world, telegram):
    jobs = [add(world), add(world)]
    for job in jobs:
        world.result(job)
    go_on(world)
    world.client.discard(world.entries()[0].id)
    go_on(world)
    assert [each.job_id for each in world.client.incidents()] == [jobs[1].id]
    for job in jobs:
        world.client.remove(job.id)
    go_on(world, "1m")
    world.client.discard(world.entries()[0].id)
    go_on(world)
    world.advance("31d")
    prune(world)
    assert not leaked(world)


@pytest.mark.parametrize("target", ["webhook:{}/hook?token=swordfish", "slack:{}/services/T/B/swordfish"])
def test_credentials_in_the_address_cannot_be_mended_so_the_entry_dies(world, receiver, target):
    receiver.script = [Response(401, "invalid_token")]
    world.result(add(world, deliver=target.format(receiver.url)))
    go_on(world)
    assert ([each.state for each in world.entries()], world.client.incidents()) == (["dead"], [])
