"""A failure reaches somebody."""

import pytest

HOOK = "webhook:http://127.0.0.1:9/hook"


def fail(world, job):
    world.result(job, "", state="error", error="Boom")


def test_with_no_target_the_inbox_hears(world):
    job = world.add()
    fail(world, job)
    assert "Boom" in world.client.inbox()[0].content
    assert "matins inbox" in world.client.who_hears(job)[0]


def test_with_no_target_home_hears_but_gets_no_results(world):
    world.configure(delivery={"home": HOOK})
    job = world.add()
    fail(world, job)
    world.result(job)
    assert [(entry.type, entry.target) for entry in world.entries()] == [
        ("run.failed", HOOK),
        ("job.recovered", HOOK),
    ]
    assert HOOK in world.client.who_hears(job)[0]


@pytest.mark.parametrize("deliver", ["local", HOOK])
def test_local_opts_out(world, deliver):
    job = world.add(deliver=deliver, failure_target="local")
    fail(world, job)
    assert (world.entries(), world.client.who_hears(job), len(world.client.incidents())) == ([], [], 1)


def test_an_alert_that_died_was_not_told(world):
    job = world.add(deliver=HOOK)
    fail(world, job)
    world.attempts("permanent")
    world.advance("1m")
    fail(world, job)
    assert len(world.attempts("sent")) == 1
    fail(world, job)
    assert world.attempts("sent") == []


def test_an_alert_that_reached_one_of_its_targets_was_told(world):
    job = world.add(deliver=[HOOK, f"{HOOK}2"])
    fail(world, job)
    world.settle(world.claim_entry(), "permanent", "gone")
    world.attempts("sent")
    world.advance("1m")
    fail(world, job)
    assert world.attempts("sent") == []


@pytest.mark.parametrize("way", ["redeliver", "discard"])
def test_the_delivery_error_stays_while_results_are_dead(world, way):
    job = world.add(deliver=HOOK)
    world.result(job)
    world.attempts("permanent")
    world.result(job)
    world.attempts("sent")
    assert world.client.job(job.id).last_delivery_error
    getattr(world.client, way)(world.entries()[0].id)
    world.attempts("sent")
    assert world.client.job(job.id).last_delivery_error is None


def test_a_target_that_refuses_all_does_not_pile_up_alerts(world):
    job = world.add(deliver=HOOK)
    for _ in range(10):
        world.advance("1m")
        fail(world, job)
        world.attempts("permanent")
    assert len(world.entries()) == 4
