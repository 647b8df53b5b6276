import pytest

from matins.beat.reinstating import Reinstating
from matins.beat.republishing import Republishing
from matins.beat.watch import Watch
from tests.support.world import LEASE, SEPARATE_BROKER

HOOK = "webhook:http://127.0.0.1:9/hook"


def rescue(world, after="16s"):
    world.tick(after)
    world.rescue()


@pytest.fixture
def job(world):
    return world.add("every 365d", deliver=HOOK, overlap="allow")


only_separate = pytest.mark.parametrize("sweep", ["separate broker"], indirect=True)


@pytest.fixture(params=["one Redis", "separate broker"])
def sweep(request, world):
    if request.param == "separate broker":
        world.configure(broker_url=SEPARATE_BROKER)
    duty = Republishing(world.store.queues, world.store.broker)

    def sweep(times):
        for _ in range(times):
            world.advance("1s")
            while duty.run_once() == 0:
                pass

    return sweep


def test_a_lost_run_gets_three_attempts_and_then_its_owner_hears(world, job):
    world.client.run(job.id)
    for attempt in (1, 2, 3):
        assert world.claim().run.attempt == attempt
        rescue(world)
    assert world.states() == ["lost"]
    [notice] = world.attempts("sent")
    assert "last of 3 attempts" in notice


def test_a_second_attempt_passes_a_backlog_without_making_it_look_lost(world, job, sweep):
    lost = world.client.run(job.id)
    world.claim()
    backlog = [world.client.run(job.id).id for _ in range(3)]
    rescue(world)
    assert world.claim().run.id == lost.id
    sweep(5)
    assert [message.id for message in world.broker.queues["runs"]] == backlog


@only_separate
def test_a_second_attempt_whose_message_is_lost_still_goes_first(world, job, sweep):
    lost = world.client.run(job.id)
    world.claim()
    world.broker.down = True
    rescue(world)
    world.broker.down = False
    world.client.run(job.id)
    sweep(3)
    assert world.claim().run.id == lost.id


def test_on_lost_report_runs_nothing_again_and_keeps_what_was_printed(world):
    run = world.client.run(world.add("every 365d", deliver=HOOK, on_lost="report").id)
    world.store.runs.append_output(world.claim().lease, [(0, b"half way")], [])
    rescue(world)
    assert (world.states(), world.claim(), world.client.output(run.id).output) == (["lost"], None, "half way")
    assert "died or went silent" in world.attempts("sent")[0]


def test_a_renewed_lease_is_left_alone(world, job):
    world.client.run(job.id)
    lease = world.claim().lease
    for _ in range(10):
        rescue(world, "10s")
        assert world.store.leases.renew("run", [lease], LEASE) == []


def test_a_lost_run_that_was_being_cancelled_ends_cancelled(world, job):
    run = world.client.run(job.id)
    world.claim()
    world.client.cancel(run.id)
    rescue(world)
    assert world.states() == ["cancelled"]


def test_after_a_sleep_the_beat_waits_one_lease_before_taking_runs_back(world, job):
    world.watch = Watch(longest_pause=LEASE // 2)
    world.client.run(job.id)
    world.claim()
    for _ in range(3):
        world.tick("1s")
    for pause in ("8h", "7s", "7s"):
        rescue(world, pause)
        assert world.states() == ["running"]
    rescue(world, "1s")
    assert world.states() == ["queued"]


def test_a_dead_senders_entry_is_sent_again_under_the_same_id(world, job):
    world.result(job)
    lost = world.claim_entry()
    rescue(world)
    assert world.claim_entry().id == lost.id
    world.settle(lost, "permanent", "stale")
    assert [entry.state for entry in world.entries(job)] == ["sending"]


@only_separate
def test_a_publish_that_was_never_confirmed_is_repeated(world, job, sweep):
    world.broker.down = True
    world.client.run(job.id)
    sweep(3)
    world.broker.down = False
    sweep(5)
    assert world.broker.depth("runs") == 1


def test_a_wiped_queue_is_refilled(world, job, sweep):
    world.result(job)
    for _ in range(600):
        world.client.run(job.id)
    world.broker.queues.clear()
    sweep(6)
    assert (world.broker.depth("runs"), world.broker.depth("deliveries")) == (600, 1)


def test_a_message_that_a_later_one_has_passed_is_repeated_and_only_that_one(world, job, sweep):
    runs = []
    for _ in range(4):
        runs.append(world.client.run(job.id).id)
        world.advance("1s")
    world.broker.queues["runs"].popleft()
    world.claim()
    sweep(6)
    assert [message.id for message in world.broker.queues["runs"]] == [runs[2], runs[3], runs[0]]


def test_a_backlog_with_no_worker_does_not_multiply_messages(world, job, sweep):
    for _ in range(20):
        world.client.run(job.id)
        sweep(1)
    world.advance("1d")
    sweep(5)
    assert world.broker.depth("runs") == 20


def test_the_owner_of_a_removed_job_still_hears_that_its_last_run_was_lost(world, job):
    world.client.run(job.id)
    world.claim()
    world.client.remove(job.id)
    rescue(world)
    assert "died or went silent" in world.attempts("sent")[0]


def test_a_job_that_was_set_aside_fires_again_once_it_can_be_read(world):
    job = world.add()
    good = world.redis.hget(world.key("definitions"), job.id)
    world.redis.hset(world.key("definitions"), job.id, "{}")
    world.tick("1m")
    for definition, states in (("{}", []), (good, ["missed", "queued"])):
        world.redis.hset(world.key("definitions"), job.id, definition)
        Reinstating(world.store).run_once()
        world.tick("1m")
        assert world.states() == states
