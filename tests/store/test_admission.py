"""Who may start: overlap, holds and groups, for every source of runs."""

import pytest

from matins.core.errors import BusyError
from matins.core.model.time import HOUR, instant
from tests.support.world import START, at, input_of

BROKEN = {"state": "error", "error": "It broke.", "output": ""}
NO_QUOTA = {"state": "error", "error": "No quota.", "fault": "quota", "wait": HOUR, "output": ""}
HOOK = "webhook:http://127.0.0.1:9/hook"
DAYS = ["2027-01-01", "2027-01-02", "2027-01-03"]
LATER = "runs.later"  # the followers' queue, so that a test says when they are taken


def follower_of(world, leader, schedule=None, **options):
    return world.add(schedule, after=leader.id, pool="later", **options)


def event(world, job, body="news"):
    return world.client.access.trigger(job.id, body.encode(), None)


def drain(world, queue="runs"):
    """Lets every run that may start succeed. Returns their inputs."""
    inputs = []
    while claimed := world.claim(queue):
        inputs.append(input_of(claimed).decode())
        world.finish(claimed)
    return inputs


def backfill(world, job):
    """Each day succeeds, with its date as its output."""
    world.client.backfill(job.id, DAYS[0], DAYS[-1])
    for day in DAYS:
        world.finish(world.claim(), output=day)


@pytest.mark.parametrize("overlap", ["skip", "queue", "replace"])
def test_a_followers_run_waits_for_a_manual_one(world, overlap):
    leader = world.add("manual")
    follower = follower_of(world, leader, overlap=overlap)
    world.client.run(follower)
    manual = world.claim(LATER)
    world.result(leader, "new")
    assert (world.claim(LATER), list(world.store.runs.cancelling())) == (None, [])
    world.finish(manual)
    assert (drain(world, LATER), world.states(follower)) == (["new"], ["ok", "ok"])


@pytest.mark.parametrize("overlap", ["skip", "replace"])
def test_an_occurrence_and_a_followers_run_wait_for_each_other(world, overlap):
    leader = world.add("manual")
    follower = follower_of(world, leader, "every 1m", overlap=overlap)
    world.result(leader)
    world.tick("1m")
    world.finish(world.claim(LATER))
    world.result(leader)
    drain(world, LATER)
    assert world.states(follower) == ["ok"] * 3


@pytest.mark.parametrize(
    ("overlap", "inputs"),
    [("skip", ["1"]), ("queue", ["1", "2"]), ("replace", ["3"]), ("allow", ["1", "2", "3"])],
)
def test_overlap_compares_a_followers_run_with_the_one_before(world, overlap, inputs):
    leader = world.add("manual")
    follower_of(world, leader, overlap=overlap)
    for output in "123":
        world.result(leader, output)
    assert drain(world, LATER) == inputs


@pytest.mark.parametrize("overlap", ["skip", "queue", "replace", "allow"])
def test_a_followers_retry_yields_to_newer_input_and_its_failure_is_told(world, overlap):
    leader = world.add("manual")
    follower = follower_of(world, leader, retries=2, overlap=overlap, deliver=HOOK)
    world.result(leader, "old")
    world.finish(world.claim(LATER), **BROKEN)
    world.result(leader, "new")
    world.tick()
    assert ["It broke." in body for body in world.attempts("sent")] == [True]
    world.tick("1h")
    assert (drain(world, LATER), world.states(follower)) == (["new"], ["error", "ok"])


def test_a_dropped_retry_does_not_undo_a_later_success(world):
    leader = world.add("0 9 * * *")
    follower = world.client.add(after=leader.id, command="cat", retries=2)
    world.result(leader)
    world.finish(world.claim(), "error", error="It broke.")
    world.result(leader)
    world.finish(world.claim())
    world.beat("1s")
    assert sorted(world.states(follower)) == ["error", "ok"]
    assert (world.client.job(follower.id).last_status, world.client.incidents()) == ("ok", [])


def test_a_follower_that_fails_with_newer_input_waiting_is_not_retried(world):
    leader = world.add("manual")
    follower = follower_of(world, leader, retries=2, overlap="queue")
    world.result(leader, "old")
    old = world.claim(LATER)
    world.result(leader, "new")
    world.finish(old, **BROKEN)
    world.tick("1h")
    assert (drain(world, LATER), world.states(follower)) == (["new"], ["error", "ok"])


def test_a_followers_retry_runs_if_nothing_is_newer(world):
    leader = world.add("manual")
    follower_of(world, leader, retries=1)
    world.result(leader, "only")
    world.finish(world.claim(LATER), **BROKEN)
    world.tick("5s")
    assert drain(world, LATER) == ["only"]


@pytest.mark.parametrize(
    ("schedule", "options"),
    [("in 1m", {}), ("every 1m", {"repeat": 1}), ("every 1m", {"end": "2027-01-04T00:01:30"})],
)
def test_a_follower_goes_on_when_its_own_schedule_has_ended(world, schedule, options):
    leader = world.add("manual")
    follower = follower_of(world, leader, schedule, **options)
    world.tick("1m")
    drain(world, LATER)
    world.tick("1h")
    world.result(leader, "later")
    assert (drain(world, LATER), world.client.job(follower).state) == (["later"], "scheduled")


@pytest.mark.parametrize("overlap", ["skip", "queue", "replace", "allow"])
def test_each_day_of_a_backfill_goes_through_a_chain_in_order_with_its_own_date(world, overlap):
    extract = world.add("@daily")
    say = 'echo "$(cat) ${MATINS_SCHEDULED_FOR%T*}"'
    transform = follower_of(world, extract, command=say, overlap=overlap)
    load = world.add(
        None, after=transform.id, command=f"{say} >> loaded", workdir=world.home, overlap=overlap
    )
    backfill(world, extract)
    world.work(LATER)
    world.work()
    assert (world.home / "loaded").read_text().splitlines() == [f"{day} {day} {day}" for day in DAYS]
    assert world.states(load) == ["ok"] * 3


def test_leaders_runs_whose_ids_are_alike_each_reach_the_follower(world):
    leader = world.add("manual")
    follower_of(world, leader, overlap="allow")
    for id in ("0123456789abcde0", "0123456789abcde1"):
        world.store.runs.request(leader.id, world.store.jobs.get(leader.id).definition, {id: None}, "manual")
        world.finish(world.claim(), output=id[-1])
    assert drain(world, LATER) == ["0", "1"]


def test_a_backfills_days_do_not_overlap_in_a_follower_that_allows_it(world):
    leader = world.add("@daily")
    follower_of(world, leader, overlap="allow")
    backfill(world, leader)
    assert [input_of(each).decode() for each in iter(lambda: world.claim(LATER), None)] == DAYS[:1]


def test_each_occurrence_that_is_caught_up_reaches_the_followers(world):
    leader = world.add("@hourly", catch_up="all")
    follower = follower_of(world, leader)
    world.outage("3h30m")
    drain(world)
    drain(world, LATER)
    runs = world.client.runs(follower)[::-1]
    assert [(run.state, instant(run.scheduled_for)) for run in runs] == [
        ("ok", START + hours * HOUR) for hours in (1, 2, 3)
    ]


@pytest.mark.parametrize(
    "failure", [BROKEN, NO_QUOTA, BROKEN | {"fault": "unreachable"}], ids=["retry", "hold", "outage"]
)
def test_a_day_that_is_tried_again_keeps_its_place(world, failure):
    leader = world.add("0 0 1-3 1 *")
    follower_of(world, leader, retries=1)
    backfill(world, leader)
    world.finish(world.claim(LATER), **failure)
    world.tick("1h")
    assert drain(world, LATER) == DAYS


def test_a_manual_run_passes_a_day_that_waits_for_its_retry(world):
    job = world.add("@daily", retries=1)
    world.client.backfill(job.id, DAYS[0], DAYS[1])
    world.finish(world.claim(), **BROKEN)
    manual = world.client.run(job)
    claimed = world.claim()
    world.tick("5s")
    assert (claimed.run.id, world.claim()) == (manual.id, None)
    world.finish(claimed)
    assert instant(world.claim().run.scheduled_for) == at(f"{DAYS[0]}T00:00:00Z")


@pytest.mark.parametrize("overlap", ["skip", "allow"])
def test_events_wait_for_a_hold_and_none_is_lost(world, overlap):
    job = world.add("manual", overlap=overlap)
    event(world, job, "1")
    event(world, job, "2")
    world.finish(world.claim(), **NO_QUOTA)
    assert "quota" in event(world, job, "3").error
    world.tick("59m")
    assert world.claim() is None
    world.tick("1m")
    assert (sorted(drain(world)), world.states(job)) == (["1", "2", "3"], ["ok"] * 3)


def test_a_manual_run_passes_held_events_and_frees_them_if_it_succeeds(world):
    job = world.add("manual")
    event(world, job, "1")
    world.finish(world.claim(), **NO_QUOTA)
    event(world, job, "2")
    world.result(job)
    world.tick()
    assert drain(world) == ["1", "2"]


def test_held_events_of_a_paused_job_wait_until_it_is_resumed(world):
    job = world.add("manual")
    world.result(job, **NO_QUOTA)
    event(world, job)
    world.client.pause(job)
    world.tick("2h")
    assert world.claim() is None
    world.client.resume(job)
    world.tick()
    assert drain(world) == ["news"]


def test_a_hold_skips_a_followers_run(world):
    leader = world.add("manual")
    follower = follower_of(world, leader)
    world.client.run(follower)
    world.finish(world.claim(LATER), **NO_QUOTA)
    world.result(leader)
    assert world.states(follower) == ["error", "skipped"]


def test_removing_a_held_job_leaves_nothing_behind(world):
    job = world.add("manual")
    world.result(job, **NO_QUOTA)
    event(world, job)
    world.client.remove(job)
    assert not [key for key in world.dump() if key.startswith(("held", "holds", "reruns", "shared"))]


def test_only_unfinished_runs_count_toward_the_limit_on_events(world, monkeypatch):
    monkeypatch.setattr("matins.store.runs._MOST_EVENTS", 3)
    job = world.add("manual", deliver=HOOK, retries=1)
    for _ in range(4):  # their results are never sent
        event(world, job)
        drain(world)
    for failure in (BROKEN, NO_QUOTA):
        event(world, job)
        world.finish(world.claim(), **failure)
    event(world, job)
    with pytest.raises(BusyError, match="3 runs waiting"):
        event(world, job)


def wait_for_group(world):
    """Three jobs whose runs wait behind one that never ends."""
    world.configure(concurrency_groups={"one": 1, "other": 1})
    jobs = [world.add("manual", concurrency_group="one") for _ in range(4)]
    for job in jobs:
        world.advance("1s")
        world.client.run(job)
    assert len(list(iter(world.claim, None))) == 1
    return jobs[1:]


def test_raising_a_groups_size_frees_waiting_runs(world):
    jobs = wait_for_group(world)
    world.configure(concurrency_groups={"one": 3})
    world.tick()
    assert [each.run.job_id for each in iter(world.claim, None)] == [job.id for job in jobs[:2]]


@pytest.mark.parametrize("group", [None, "other"])
def test_leaving_a_group_frees_the_jobs_waiting_run(world, group):
    *_, job = wait_for_group(world)
    world.client.edit(job, concurrency_group=group)
    assert [each.run.job_id for each in iter(world.claim, None)] == [job.id]


@pytest.mark.parametrize("overlap", ["skip", "queue", "replace"])
def test_no_run_starts_beside_one_that_began_while_overlap_was_allowed(world, overlap):
    job = world.add(overlap="allow")
    world.client.run(job)
    first = world.claim()
    world.client.run(job)  # on its way to a worker already
    world.client.edit(job, overlap=overlap)
    world.tick("1m")
    assert world.claim() is None
    world.finish(first)
    for _ in range(2):
        [claimed] = iter(world.claim, None)
        world.finish(claimed)
    assert world.states(job) == ["ok"] * 3


def test_an_occurrence_is_skipped_behind_one_that_began_while_overlap_was_allowed(world):
    job = world.add(overlap="allow")
    world.tick("1m")
    world.claim()
    world.client.edit(job, overlap="skip")
    world.tick("1m")
    assert world.states(job) == ["running", "skipped"]


def test_allowing_overlap_frees_the_runs_that_wait(world):
    job = world.add("manual")
    for _ in range(3):
        world.client.run(job)
    world.claim()
    world.client.edit(job, overlap="allow")
    assert len(list(iter(world.claim, None))) == 2
