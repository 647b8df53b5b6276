import pytest

from matins import InputError, MatinsError, NotFoundError
from matins.store.leases import Lease
from tests.support.world import LEASE, World

HOOK = "webhook:http://127.0.0.1:9/hook"


def test_one_of_several_copies_of_a_message_claims(world):
    world.client.run(world.add().id)
    world.broker.queues["runs"] *= 3
    assert world.claim()
    assert world.claim() is None


def test_a_claim_repeated_after_a_lost_reply_gets_the_same_answer(world):
    lease = Lease(world.client.run(world.add().id).id)
    first, again = (
        world.store.runs.claim(lease, queue="runs", stamp=0, worker="w", length=LEASE, features=["command"])
        for _ in "12"
    )
    assert first == again
    assert first.run.attempt == 1


def test_a_finish_repeated_after_a_lost_reply_changes_nothing(world):
    world.client.run(world.add(deliver=HOOK).id)
    claimed = world.claim()
    result = world.finish(claimed)
    before = world.dump()
    assert world.finisher.finish_run(claimed.lease, claimed.run, claimed.job, result)
    assert world.dump() == before
    assert len(world.entries()) == world.broker.depth("deliveries") == 1


def test_a_late_finish_counts_until_the_run_is_taken_back(world):
    world.client.run(world.add().id)
    late = world.claim()
    world.advance("1h")
    assert world.finish(late)
    assert not world.store.runs.requeue(late.lease, only_if_expired=True)


def test_a_worker_that_lost_its_run_can_neither_renew_nor_finish(world):
    run = world.client.run(world.add(deliver=HOOK).id)
    old = world.claim()
    assert not world.store.runs.requeue(old.lease, only_if_expired=True)
    world.advance("16s")
    assert world.store.runs.requeue(old.lease, only_if_expired=True)
    new = world.claim()
    assert world.store.leases.renew("run", [old.lease, new.lease], LEASE) == [old.lease]
    assert not world.finish(old, output="stale")
    assert world.finish(new, output="fresh")
    assert (world.client.output(run.id).output, world.client.get_run(run.id).attempt) == ("fresh", 2)


def test_values_that_lua_would_mangle_come_back_whole(world):
    arguments = {"id": 112233445566778899, "none": [], "nested": {"é": [None, 0.1, "\U0001f600"]}}
    job = world.add("8999-01-01T00:00:00.123", call="m:f", args=arguments)
    assert (job.args, job.next_run_at.isoformat()) == (arguments, "8999-01-01T00:00:00.123000+00:00")
    assert world.client.edit(job.id, name="x").next_run_at == job.next_run_at


def test_a_job_tells_how_its_runs_went(world):
    job = world.add()
    for _ in range(2):
        world.result(job, state="error", error="boom")
    failing = world.client.job(job.id)
    assert (failing.last_status, failing.last_error, failing.failures) == ("error", "boom", 2)
    world.result(job)
    healed = world.client.job(job.id)
    assert (healed.last_status, healed.last_error, healed.failures) == ("ok", None, 0)


def test_cancelling_a_queued_run_lets_the_next_go(world):
    job = world.add()
    first, second = world.client.run(job.id), world.client.run(job.id)
    assert world.client.cancel(first.id).state == "cancelled"
    assert world.claim().run.id == second.id


def test_a_finished_run_cannot_be_cancelled(world):
    with pytest.raises(MatinsError, match="already ended"):
        world.client.cancel(world.result(world.add()).id)


def test_reading_changes_nothing(world):
    job = world.add(deliver=HOOK)
    run = world.result(job)
    world.advance("1h")
    before = world.dump()
    client = world.client
    assert all(
        [
            client.jobs(),
            client.job(job.id),
            client.runs(),
            client.output(run.id),
            client.deliveries(),
            client.status(),
        ]
    )
    assert world.dump() == before


def test_namespaces_share_nothing(world):
    other = World(world.redis, world.home)
    world.add(name="mine")
    other.tick("1h")
    assert other.client.jobs() == other.client.runs() == []
    with pytest.raises(NotFoundError):
        other.client.job("mine")


def test_a_newer_format_is_refused_and_left_alone(world):
    job = world.add()
    world.redis.mset({world.key("format"): 3, world.key("oldest-reader"): 3})
    before = world.dump()
    for call in (
        world.client.jobs,
        world.add,
        lambda: world.store.jobs.remove(job.id),
        lambda: world.tick("1h"),
    ):
        with pytest.raises(MatinsError, match=r"format 3.*Upgrade Matins"):
            call()
    assert world.dump() == before


def test_scripts_are_loaded_again_when_the_server_has_forgotten_them(world):
    world.add()
    world.redis.script_flush()
    world.add()
    assert len(world.client.jobs()) == 2


def test_paging_reaches_every_record(world):
    added = world.client.add_many([{"schedule": "every 1m", "command": "true"}] * 1100)
    assert [job.id for job in world.client.jobs()] == [job.id for job in added]
    with pytest.raises(InputError):
        world.client.runs(limit=0)


def test_a_runs_live_output_is_replaced_by_its_final_one(world):
    run = world.client.run(world.add().id)
    claimed = world.claim()
    for _ in range(2):
        world.store.runs.append_output(claimed.lease, [(0, "aé".encode()[:2])], [])
    assert world.client.output(run.id).output == "a"
    world.finish(claimed, output="aé!")
    assert world.client.output(run.id).output == "aé!"
    assert not [key for key in world.dump() if key.startswith("live")]


def test_a_claim_that_wins_again_with_its_old_token_can_be_taken_back_again(world):
    lease = Lease(world.client.run(world.add().id).id)
    for _ in range(2):
        assert world.store.runs.claim(
            lease, queue="runs", stamp=0, worker="w", length=LEASE, features=["command"]
        )
        world.store.runs.requeue(lease)
        assert world.states() == ["queued"]
