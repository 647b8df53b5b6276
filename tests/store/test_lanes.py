import pytest

from matins import MatinsError
from matins.beat.republishing import Republishing
from matins.core.model.time import MINUTE, instant
from matins.store.leases import Lease
from tests.support.world import LEASE

HOOK = "webhook:http://127.0.0.1:9/hook"


@pytest.fixture
def job(world):
    return world.add("every 365d", deliver=HOOK)


def test_the_ladder_is_2_5_15_and_30_minutes_and_then_the_entry_is_dead(world, job):
    run = world.result(job)
    for retries, minutes in enumerate((2, 5, 15, 30)):
        assert world.attempts("transient") == ["done"]
        [entry] = world.entries()
        assert (entry.state, entry.retry_count) == ("retrying", retries)
        assert instant(entry.next_retry_at) == world.now + minutes * MINUTE
        world.tick(f"{minutes * MINUTE - 1}ms")
        assert world.attempts("transient") == []
        world.tick("1ms")
    world.attempts("transient")
    [entry] = world.entries()
    assert (entry.state, entry.retry_count, entry.next_retry_at, len(entry.attempts)) == ("dead", 4, None, 5)
    assert world.client.job(job.id).last_delivery_error == f"{HOOK}: it was transient"
    assert (world.client.get_run(run.id).state, world.states()) == ("ok", ["ok"])


def test_a_fresh_result_flushes_the_backlog_in_order(world, job):
    for body in "ab":
        world.result(job, body)
        assert world.attempts("transient") == ["a"]
    world.result(job, "c")
    assert world.attempts("sent") == ["a", "b", "c"]


def test_a_lane_sends_one_entry_at_a_time(world, job):
    world.result(job, "a")
    sending = world.claim_entry()
    world.result(job, "b")
    assert world.claim_entry() is None
    world.settle(sending, "sent", "")
    assert world.attempts("sent") == ["b"]


def test_ten_entries_do_not_wait_ten_ladders_and_each_gets_a_try(world, job):
    for number in range(10):
        world.result(job, str(number))
    tried = world.attempts("transient")
    for rung in ("2m", "5m", "15m", "30m"):
        world.tick(rung)
        tried += world.attempts("transient")
    assert tried == ["0"] * 5 + list("123456789")
    assert {entry.state for entry in world.entries()} == {"dead"}


def test_anothers_turn_does_not_shorten_the_oldest_entrys_ladder(world, job):
    world.result(job, "a")
    world.attempts("transient")
    for _ in range(10):
        world.result(job)
        assert world.attempts("transient") == ["a"]
    assert world.entries()[0].state == "retrying"


def test_a_permanent_failure_kills_only_its_entry(world, job):
    world.result(job, "a")
    world.result(job, "b")
    world.settle(world.claim_entry(), "permanent", "gone")
    assert world.attempts("sent") == ["b"]
    assert [entry.state for entry in world.entries()] == ["dead", "delivered"]
    assert world.client.job(job.id).last_delivery_error == f"{HOOK}: gone"


def test_a_wait_holds_the_lane_and_spends_no_rung(world, job):
    world.result(job, "a")
    world.attempts("wait", wait=10 * MINUTE)
    world.result(job, "b")
    world.tick("9m")
    assert world.attempts("sent") == []
    world.tick("1m")
    assert world.attempts("transient") == ["a"]
    assert instant(world.entries()[0].next_retry_at) == world.now + 2 * MINUTE


def test_endless_waits_end_in_a_dead_entry(world, job):
    world.result(job)
    tries = 0
    while world.entries()[0].state != "dead":
        tries += len(world.attempts("wait", wait=1000))
        world.tick("30m")
    assert tries == 15


def test_an_unknown_outcome_holds_the_lane_until_the_next_rung(world, job):
    world.result(job, "a")
    world.attempts("unknown")
    world.result(job, "b")
    assert world.attempts("sent") == []
    world.tick("2m")
    assert world.attempts("sent") == ["a", "b"]


def test_claim_and_settle_repeated_after_a_lost_reply_get_the_same_answers(world, job):
    world.result(job)
    lease = Lease(world.broker.queues["deliveries"].pop().id)
    first, again = (world.store.entries.claim(lease, stamp=0, length=LEASE) for _ in "12")
    assert first == again
    assert [world.store.entries.settle(lease, "transient", "", entry_id=first.id).state for _ in "12"] == [
        "retrying"
    ] * 2
    assert len(world.entries()[0].attempts) == 1


def test_redelivery_keeps_the_id_and_clears_the_jobs_error(world, job):
    world.result(job)
    world.attempts("permanent")
    [dead] = world.client.deliveries(state="dead")
    assert world.client.job(job.id).dead == 1
    assert world.client.redeliver(dead.id).state == "pending"
    world.attempts("sent")
    healed = world.client.job(job.id)
    assert (healed.last_delivery_error, healed.dead, healed.undelivered) == (None, 0, 0)
    assert [(entry.id, entry.state) for entry in world.entries()] == [(dead.id, "delivered")]
    with pytest.raises(MatinsError, match="arrived already"):
        world.client.redeliver(dead.id)


def test_redelivering_a_waiting_entry_tries_it_now(world, job):
    world.result(job)
    world.attempts("unknown")
    world.client.redeliver(world.entries()[0].id)
    assert world.attempts("sent") == ["done"]


def test_one_targets_success_does_not_hide_anothers_failure(world):
    job = world.add(deliver=[HOOK, f"{HOOK}2"])
    world.result(job)
    world.store.entries.settle(world.claim_entry().lease, "sent", "ok", warning="The thread is gone")
    world.attempts("sent")
    assert world.client.job(job.id).last_delivery_error == f"{HOOK}: The thread is gone"
    world.client.edit(job.id, deliver=[f"{HOOK}2"])
    world.result(job)
    world.attempts("sent")
    assert world.client.job(job.id).last_delivery_error is None


def test_an_endpoint_that_hangs_takes_only_its_share_of_senders(world):
    world.configure(delivery={"per_endpoint": 2})
    for number in range(5):
        world.result(world.add(deliver=HOOK), f"sick {number}")
    hanging = [world.claim_entry(), world.claim_entry()]
    world.result(world.add(deliver=f"{HOOK}2"), "healthy")
    assert world.attempts("sent") == ["healthy"]
    for claimed in hanging:
        world.settle(claimed, "sent", "")
    assert world.attempts("sent") == ["sick 2", "sick 3", "sick 4"]


def test_an_entry_whose_record_is_gone_holds_up_no_other(world, job):
    world.result(job, "a")
    world.result(job, "b")
    world.redis.delete(world.key(f"entry:{world.entries()[0].id}"))
    assert world.attempts("sent") == ["b"]


def test_many_urls_on_one_host_share_a_larger_bound(world):
    world.configure(delivery={"per_endpoint": 1})
    for number in range(20):
        world.result(world.add(deliver=f"{HOOK}/{number % 10}"))
    assert world.broker.depth("deliveries") == 8
    assert len(world.attempts("sent")) == 20


def test_an_older_success_elsewhere_does_not_clear_a_newer_error(world):
    job = world.add("@yearly", deliver=[HOOK, f"{HOOK}2"])
    world.result(job)
    world.settle(world.claim_entry(), "sent", "")
    older = world.claim_entry()
    world.result(job)
    world.attempts("permanent")
    world.settle(older, "sent", "")
    assert world.client.job(job.id).last_delivery_error


def test_a_long_result_is_stored_once_until_its_last_entry_is_done_with(world):
    def copies():
        return [key for key in world.dump() if key.startswith(("shared:", "output:"))]

    text = "Grüße " * 5000
    hooks = [f"webhook:http://127.0.0.1:9/{n}" for n in range(2)]
    world.result(world.add("manual", deliver=[*hooks, "origin"], failure_target="local"), text)
    for outcome in ("sent", "permanent"):
        claimed = world.claim_entry()
        assert (claimed.read()[1].body, len(copies())) == (text, 1)
        world.settle(claimed, outcome, outcome)
    assert world.client.discard_dead() == 1
    [letter] = world.client.inbox()
    assert letter.content.endswith(text)
    world.client.acknowledge(letter.id)
    world.client.remove(letter.job_id)
    assert copies() == []


def test_a_sender_goes_on_with_its_lane_and_a_message_is_sent_only_if_it_dies(world):
    job = world.add(deliver="webhook:http://127.0.0.1:9/hook")
    for output in "abcd":
        world.result(job, output)
    first = world.claim_entry()
    assert world.store.entries.settle(first.lease, "sent", "ok", go_on=True) == ("delivered", True)
    assert world.broker.depth("deliveries") == 0

    republishing = Republishing(world.store.queues, world.store.broker)
    for _ in range(3):
        world.advance("1s")
        republishing.run_once()
    tried = []
    sender = world._sender_to(lambda request: tried.append(request.message.body) or "ok")
    message = world.broker.queues["deliveries"].popleft()
    assert sender.serve(message.id, message.stamp, seconds=60) == "delivered"
    assert (tried, world.broker.depth("deliveries")) == (["b", "c", "d"], 0)
