from functools import partial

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
    world.tick("1s")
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


def test_a_run_that_waits_costs_no_worker_a_claim_and_says_what_it_waits_for(world):
    world.client.set_group("api", concurrency=1)
    job = world.add("manual", concurrency_group="api", overlap="allow")
    runs = [world.client.run(job) for _ in range(30)]
    first = world.claim(free=63)
    assert world.broker.depth("runs") == 0
    waiter = world.client.get_run(runs[1].id)
    assert (waiter.state, waiter.waiting_for, waiter.limit) == ("queued", "group", "api")
    [group] = world.client.groups()
    assert (group.running, group.waiting) == (1, 29)
    world.finish(first)
    assert [each.id for each in world.broker.queues["runs"]] == [waiter.id]
    assert world.client.get_run(waiter.id).waiting_for is None


def test_the_store_wins_over_the_settings_until_it_is_removed(world, runs):
    world.client.set_group("api", concurrency=3)
    world.configure(concurrency_groups={"api": 1})
    world.tick()
    running = claim_all(world)
    assert len(running) == 3
    world.client.remove_group("api")
    for each in running:
        world.finish(each)
    assert len(claim_all(world)) == 1


def starts(world, seconds):
    found = []
    for _ in range(seconds * 10):
        for attempt in iter(world.claim, None):
            found.append(world.now)
            world.finish(attempt)
        world.tick("100ms")
    return found


def test_no_period_has_more_starts_than_the_rate_even_after_the_workers_were_away(world):
    world.client.set_group("api", rate="3/s")
    job = world.add("manual", concurrency_group="api", overlap="allow")
    for _ in range(10):
        world.client.run(job)
    for _ in range(5):
        world.tick("1s")
    times = starts(world, 4)
    assert len(times) == 10
    assert min(later - earlier for earlier, later in zip(times, times[3:], strict=False)) == 1100


def test_a_run_that_waits_for_a_rate_holds_no_place_and_outlasts_the_roles(world):
    world.client.set_group("api", rate="1/h")
    world.client.set_group("db", concurrency=1)
    both = world.add("manual", concurrency_group=["db", "api"], overlap="allow")
    world.result(both)
    waiter = world.client.run(both)
    assert (waiter.waiting_for, waiter.limit) == ("rate", "api")
    world.result(world.add("manual", concurrency_group="db"))
    world.configure()
    world.tick("1h")
    assert world.claim() is None
    world.tick("1ms")
    assert world.claim().run.id == waiter.id


def test_a_raised_rate_holds_at_once(world):
    world.client.set_group("api", rate="1/d")
    job = world.add("manual", concurrency_group="api", overlap="allow")
    world.result(job)
    waiting = [world.client.run(job).id for _ in range(3)]
    world.client.set_group("api", rate="3/d")
    world.tick()
    assert [each.run.id for each in claim_all(world)] == waiting[:2]


def test_jobs_that_name_two_groups_in_either_order_all_run(world):
    for name in "ab":
        world.client.set_group(name, concurrency=1)
    for groups in (["a", "b"], ["b", "a"], "a", "b") * 3:
        world.client.run(world.add("manual", concurrency_group=groups))
    while running := claim_all(world):
        held = [group for each in running for group in each.job.groups]
        assert len(held) == len(set(held))
        for each in running:
            world.finish(each)
    assert world.states() == ["ok"] * 12


def test_tenants_take_turns_and_priorities_count_within_a_group(world):
    world.client.set_group("api", concurrency=1)
    add = partial(world.add, "manual", concurrency_group="api", overlap="allow")
    busy, other, urgent = add(tenant="a"), add(tenant="b"), add(tenant="a", priority="high")
    for _ in range(20):
        world.client.run(busy)
    running, order = world.claim(), []
    for job in (other, other, urgent):
        world.client.run(job)
    for _ in range(4):
        world.finish(running)
        order.append((running := world.claim()).run.job_id)
    assert sorted(order[:2]) == sorted([urgent.id, other.id])
    assert sorted(order[2:]) == sorted([busy.id, other.id])


def test_a_tenants_concurrency_counts_the_runs_that_began_before_it_was_set(world):
    for tenant in ("acme", "default"):
        job = world.add("manual", tenant=tenant, overlap="allow")
        world.client.run(job)
        first = world.claim()
        world.client.set_tenant(tenant, concurrency=1)
        second = world.client.run(job)
        assert (second.waiting_for, second.limit, world.claim()) == ("tenant", tenant, None)
        world.finish(first)
        assert world.claim().run.id == second.id


@pytest.mark.parametrize(
    ("limits", "said"),
    [
        ({"rate": "fast"}, "write it like 10/s"),
        ({"rate": "10"}, "write it like 10/s"),
        ({"rate": "0/s"}, "1 to 100,000 starts"),
        ({"concurrency": 0}, "greater than or equal to 1"),
        ({"concurency": 2}, "Did you mean 'concurrency'"),
        ({"concurrency": None}, "needs a concurrency or a rate"),
        ({}, "Give a limit"),
    ],
)
def test_a_bad_limit_is_refused(world, limits, said):
    with pytest.raises(InputError, match=said):
        world.client.set_group("api", **limits)
    assert world.client.groups() == []


@pytest.mark.parametrize(
    ("typed", "read"),
    [("10/s", "10/s"), ("100 / 5 minutes", "100/5m"), ("9 per day", "9/d"), ("2/1.5s", "2/1s500ms")],
)
def test_a_rate_reads_back_in_its_short_spelling(world, typed, read):
    assert world.client.set_group("api", rate=typed).rate == read
    assert world.client.set_group("api", concurrency=2).rate == read


@pytest.mark.parametrize("limit", [{"concurrency": 1}, {"rate": "1/s"}])
def test_an_offer_to_a_pool_with_no_worker_blocks_no_other_pool_for_long(world, limit):
    world.client.set_group("api", **limit)
    stranded, other = (
        world.add("manual", concurrency_group="api", pool=pool, overlap="allow")
        for pool in ("gpu", "default")
    )
    world.client.run(other)
    running = world.claim()
    for job in (stranded, stranded, other):
        world.client.run(job)
    world.finish(running)
    for _ in range(4):
        world.tick("1s")
    assert world.claim().run.job_id == other.id


@pytest.mark.no_fakeredis
@pytest.mark.parametrize("tenant", [None, "acme"])
def test_mending_a_pool_frees_any_number_of_runs_in_their_order(world, tenant):
    job = world.add("manual", pool="typo", tenant=tenant, overlap="allow")
    runs = [world.client.run(job).id for _ in range(300)]
    world.client.edit(job, pool="default")
    world.tick("1s")
    assert [each.run.id for each in claim_all(world)] == runs


def test_removing_a_tenants_concurrency_frees_all_its_runs_at_once(world):
    world.client.set_tenant("acme", concurrency=1)
    job = world.add("manual", tenant="acme", overlap="allow")
    for _ in range(10):
        world.client.run(job)
    assert len(claim_all(world)) == 1
    world.client.remove_tenant("acme")
    world.tick()
    assert len(claim_all(world)) == 9
