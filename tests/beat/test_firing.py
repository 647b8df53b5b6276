import pytest

from matins import MatinsError
from matins.core.model.time import MINUTE, SECOND, instant
from matins.core.schedule.plan import plan
from matins.store.firing import encode_plan
from tests.support.world import START, at


def minutes(world, job=None):
    return [
        (instant(run.scheduled_for) - START) // MINUTE for run in reversed(world.client.runs(job and job.id))
    ]


def finish_all(world):
    while claimed := world.claim():
        assert world.claim() is None, "they should go one after another"
        world.finish(claimed)


def test_a_job_fires_at_its_time_and_not_before(world):
    world.add()
    world.tick("59s999ms")
    assert world.states() == []
    world.tick("1ms")
    assert (world.states(), minutes(world)) == (["queued"], [1])


def test_an_interval_keeps_its_lattice_when_fired_late(world):
    job = world.add()
    world.tick("1m20s")
    assert instant(world.client.job(job.id).next_run_at) == START + 2 * MINUTE


def test_two_beats_that_read_the_same_job_fire_it_once(world):
    world.add(overlap="allow")
    world.advance("1m")
    [job] = world.store.firing.due(10).read()[0]
    plans = [encode_plan(job, plan(job.id, job.definition, job.due, world.now, START))]
    for _ in range(2):
        world.store.firing.fire(plans)
    assert (world.states(), world.client.jobs()[0].repeat.completed, world.broker.depth("runs")) == (
        ["queued"],
        1,
        1,
    )


@pytest.mark.parametrize("change", ["pause", "remove", "edit"])
def test_a_fire_planned_before_a_change_does_nothing(world, change):
    added = world.add()
    world.advance("1m")
    [job] = world.store.firing.due(10).read()[0]
    getattr(world.client, change)(added.id)
    world.store.firing.fire([encode_plan(job, plan(job.id, job.definition, job.due, world.now, START))])
    assert world.broker.depth("runs") == 0


def test_a_one_time_job_that_fails_does_not_loop(world):
    job = world.add("in 1m")
    world.tick("1m")
    world.finish(world.claim(), "error")
    world.tick("1d")
    assert (world.states(), world.client.job(job.id).state) == (["error"], "completed")


@pytest.mark.parametrize(
    ("overlap", "states", "sent_out"),
    [
        ("skip", ["running", "skipped", "skipped"], 0),
        ("queue", ["running", "queued", "skipped"], 0),
        ("allow", ["running", "queued", "queued"], 2),
        ("replace", ["running", "cancelled", "queued"], 0),
    ],
)
def test_overlap(world, overlap, states, sent_out):
    world.add(overlap=overlap)
    world.tick("1m")
    first = world.claim()
    world.tick("1m")
    world.tick("1m")
    assert (world.states(), world.broker.depth("runs")) == (states, sent_out)
    assert world.store.runs.cancelling() == ({first.run.id} if overlap == "replace" else set())
    world.finish(first)
    assert world.broker.depth("runs") == states.count("queued")


def test_skipped_occurrences_do_not_count_toward_repeat(world):
    job = world.add(repeat=2)
    for _ in range(3):
        world.tick("1m")
    finish_all(world)
    for _ in range(3):
        world.tick("1m")
    assert world.states() == ["ok", "skipped", "skipped", "queued"]
    done = world.client.job(job.id)
    assert (done.state, done.repeat.completed, done.next_run_at) == ("completed", 2, None)


@pytest.mark.parametrize("overlap", ["skip", "replace"])
def test_an_occurrence_waits_for_a_manual_run_which_changes_nothing_else(world, overlap):
    job = world.add(repeat=5, overlap=overlap)
    world.client.run(job.id)
    manual = world.claim()
    after = world.client.job(job.id)
    assert (after.next_run_at, after.repeat) == (job.next_run_at, job.repeat)
    world.tick("1m")
    assert (world.states(), world.claim(), world.store.runs.cancelling()) == (
        ["running", "queued"],
        None,
        set(),
    )
    world.finish(manual)
    assert world.claim().run.trigger == "schedule"


@pytest.mark.parametrize(
    ("catch_up", "states", "when", "missed"),
    [
        ("once", ["missed", "ok"], [1, 5], 4),
        ("all", ["ok"] * 5, [1, 2, 3, 4, 5], 0),
        ("skip", ["missed"], [1], 5),
    ],
)
def test_catch_up(world, catch_up, states, when, missed):
    job = world.add(catch_up=catch_up)
    world.outage("5m30s")
    finish_all(world)
    assert (world.states(), minutes(world)) == (states, when)
    assert sum(run.count for run in world.client.runs() if run.state == "missed") == missed
    assert instant(world.client.job(job.id).next_run_at) == START + 6 * MINUTE


def test_a_busy_beat_drops_nothing_even_when_catch_up_is_skip(world):
    world.add("every 1h", catch_up="skip")
    world.tick("1h10m")
    assert world.states() == ["queued"]


def test_a_year_long_gap_is_one_record_and_catching_up_is_bounded(world):
    world.add("* * * * * *s", catch_up="all", timezone="Europe/Berlin")
    world.outage("365d")
    *caught_up, gap = world.client.runs()
    assert (len(caught_up), gap.state, gap.count) == (100, "missed", 365 * 86_400 - 100)
    assert instant(gap.until) == instant(caught_up[-1].scheduled_for) - SECOND


def test_occurrences_past_the_latest_lateness_are_missed(world):
    world.add(catch_up="all", max_lateness="2m")
    world.outage("5m30s")
    assert (world.states(), minutes(world)) == (["missed", "queued", "queued"], [1, 4, 5])


def test_jitter_delays_each_occurrence_within_its_window_and_loses_none(world):
    job = world.add(jitter="50s", overlap="allow")
    delays = []
    for _ in range(20 * 12 + 11):
        world.tick("5s")
        while claimed := world.claim():
            delays.append(world.now - instant(claimed.run.scheduled_for))
    assert minutes(world, job) == list(range(1, 21))
    assert 0 <= min(delays) < max(delays) <= 50 * SECOND


def test_the_zone_lives_on_the_job(world):
    job = world.add("0 8 * * *", tz="Europe/Warsaw")
    world.tick("12h")
    world.client.run(job.id)
    assert instant(world.client.job(job.id).next_run_at) == at("2027-01-05T08:00+01:00")


@pytest.mark.parametrize(
    "damage",
    [
        lambda redis, key, id: redis.hset(key("definitions"), id, "{not json"),
        lambda redis, key, id: redis.hset(key(f"job:{id}"), "due", "soon"),
        lambda redis, key, id: redis.set(key(f"job:{id}"), "the wrong type"),
        lambda redis, key, id: redis.hset(
            key("definitions"), id, redis.hget(key("definitions"), id).replace(b"UTC", b"Mars/Olympus")
        ),
    ],
)
def test_an_unreadable_job_is_set_aside_untouched_and_stops_no_other(world, damage):
    bad, good = world.add("* * * * *"), world.add()
    damage(world.redis, world.key, bad.id)
    before = world.dump()
    world.tick("1m")
    after = world.dump()
    assert [run.job_id for run in world.client.runs()] == [good.id]
    assert all(after[key] == before[key] for key in ("definitions", f"job:{bad.id}"))
    assert [job.id for job in world.client.jobs()] == [good.id]
    assert sum(bad.id in problem for problem in world.client.status().problems) == 1
    with pytest.raises(MatinsError, match="cannot be read"):
        world.client.job(bad.id)
    world.client.remove(bad.id)
    reports = ("mishaps", "untold", "damaged", "names")  # only its ruined hash knew its place among the names
    assert bad.id not in str(
        {key: value for key, value in world.dump().items() if not key.startswith(reports)}
    )
