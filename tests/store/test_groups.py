import pytest

from matins import InputError


@pytest.fixture
def runs(world):
    world.configure(concurrency_groups={"api": 2})
    queued = []
    for _ in range(5):
        queued.append(world.client.run(world.add("@yearly", concurrency_group="api", on_lost="report")).id)
        world.advance("1s")
    return queued


def claim_all(world):
    return list(iter(world.claim, None))


def test_jobs_share_a_groups_slots_in_order_and_hold_up_no_other_job(world, runs):
    free = world.client.run(world.add())
    first, second, other = claim_all(world)
    assert [each.run.id for each in (first, second, other)] == [*runs[:2], free.id]
    world.finish(second)
    assert [each.run.id for each in claim_all(world)] == [runs[2]]


def test_a_dead_workers_slots_come_back(world, runs):
    claim_all(world)
    world.tick("16s")
    world.rescue()
    assert [each.run.id for each in claim_all(world)] == runs[2:4]


def test_a_run_that_is_cancelled_passes_its_turn_on(world, runs):
    world.finish(claim_all(world)[0])
    world.client.cancel(runs[3])
    world.client.cancel(runs[2])
    assert [each.run.id for each in claim_all(world)] == [runs[4]]


def test_a_larger_size_is_taken_up(world, runs):
    first, _ = claim_all(world)
    world.configure(concurrency_groups={"api": 4})
    world.finish(first)
    assert [each.run.id for each in claim_all(world)] == runs[2:]


def test_an_unknown_group_is_refused(world, runs):
    with pytest.raises(InputError, match="Did you mean 'api'"):
        world.add(concurrency_group="apis")


def test_a_waiter_whose_pool_has_no_worker_holds_up_no_other(world):
    world.configure(concurrency_groups={"one": 1})
    first, stranded, last = (
        world.add("manual", concurrency_group="one", pool=pool) for pool in ("default", "gpu", "default")
    )
    world.client.run(first)
    running = world.claim()
    for job, queue in ((stranded, "runs.gpu"), (last, "runs")):
        world.advance("1s")
        world.client.run(job)
        assert world.claim(queue) is None
    assert world.client.status().counts.waiting_for_group == 2
    world.finish(running)
    world.tick()
    assert world.claim().run.job_id == last.id


def test_newcomers_do_not_overtake_a_waiter(world):
    world.configure(concurrency_groups={"one": 1})
    job = world.add("manual", concurrency_group="one", overlap="allow")
    world.client.run(job)
    running, waiter = world.claim(), world.client.run(job)
    assert world.claim() is None
    world.advance("1s")
    world.client.run(job)  # its message is ahead of the one that wakes the waiter
    world.finish(running)
    assert world.claim().run.id == waiter.id
