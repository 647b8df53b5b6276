"""What did not happen is told: once, again after the cooldown, and when it is over."""

import pytest

HOOK = "webhook:http://127.0.0.1:9/hook"


def heard(world, span="0s"):
    world.look(span)
    return world.attempts("sent")


def succeed(world):
    world.finish(world.claim(), output="")


def kinds(world):
    return [each.kind for each in world.client.incidents()]


@pytest.mark.parametrize("options", [{"catch_up": "skip"}, {"max_lateness": "10m"}])
def test_a_missed_reminder_is_told_with_its_text(world, options):
    world.add("in 1h", prompt="Call the dentist", deliver=HOOK, **options)
    world.outage("3h")
    [alert] = heard(world)
    assert "missed its time, Mon 2027-01-04 01:00 UTC" in alert
    assert "Call the dentist" in alert
    assert heard(world, "7h") == []
    world.client.acknowledge_incident(world.client.incidents()[0].id)
    assert kinds(world) == []
    assert world.client.status().setbacks[0].over


@pytest.mark.parametrize("options", [{}, {"catch_up": "all"}, {"catch_up": "skip", "on_missed": "record"}])
def test_a_gap_that_is_made_good_or_only_recorded_is_not_told(world, options):
    world.add("every 1h", deliver=HOOK, **options)
    world.outage("5h30m")
    assert (heard(world), kinds(world)) == ([], [])


def test_a_missed_job_recovers_with_its_next_success(world):
    world.add("every 1h", deliver=HOOK, catch_up="skip")
    world.outage("5h30m")
    assert "missed 5 times" in heard(world)[0]
    world.tick("30m")
    succeed(world)
    assert "works again" in heard(world)[0]
    assert kinds(world) == []


def test_after_an_outage_each_target_gets_one_summary_and_no_flood_of_recoveries(world):
    for number in range(130):
        world.add("every 1h", name=f"j{number}", deliver=f"{HOOK}{number % 2}", catch_up="skip")
    world.add("in 2h", prompt="Call the dentist", deliver=f"{HOOK}0", catch_up="skip")
    world.advance("5h30m")
    world.beat()
    summaries = sorted(world.attempts("sent"))
    assert [each.split()[0] for each in summaries] == ["65", "66"]
    assert "Call the dentist" in summaries[1]
    assert len(kinds(world)) == 131
    world.tick("30m")
    while claimed := world.claim():
        world.finish(claimed, output="")
    assert (heard(world), kinds(world)) == ([], ["missed"])


def test_a_hung_run_is_told_after_three_skips_and_the_longest_wait(world):
    world.configure(worker={"lease": "100h"})
    world.add("every 1m", deliver=HOOK, timeout="99h")
    world.tick("1m")
    hung = world.claim()
    assert [body for _ in range(9) for body in heard(world, "1m")] == []
    assert "skipped" in " ".join(world.client.status().problems)
    [alert] = heard(world, "1m")
    assert f"matins cancel {hung.run.id}" in alert
    assert len([body for _ in range(13) for body in heard(world, "30m")]) == 1
    world.finish(hung, output="")
    assert "works again" in heard(world)[0]
    assert "skipped" not in " ".join(world.client.status().problems)


def test_a_job_that_is_replaced_for_ever_is_told(world):
    world.add("every 1h", deliver=HOOK, overlap="replace")
    world.tick("1h")
    for alerts in (0, 0, 1):
        running = world.claim()
        world.tick("1h")
        world.finish(running, "cancelled")
        assert len(told := heard(world)) == alerts
    assert "never finishes" in told[0]


@pytest.mark.parametrize(("most", "alerts"), [(1, [1, 0, 0]), (3, [0, 0, 1]), (0, [0, 0, 0])])
def test_max_skips_counts_with_no_wait(world, most, alerts):
    world.add("every 1s", deliver=HOOK, max_skips=most)
    world.tick("1s")
    world.claim()
    assert [len(heard(world, "1s")) for _ in range(3)] == alerts


def test_a_slow_job_that_succeeds_between_its_skips_is_healthy(world):
    world.configure(worker={"lease": "100h"})
    world.add("every 1m", deliver=HOOK)
    for _ in range(5):
        world.tick("1m")
        running = world.claim()
        assert [body for _ in range(6) for body in heard(world, "1m")] == []
        world.finish(running, output="")


def test_an_unreadable_job_tells_its_own_target(world):
    job = world.add("every 1m", name="sync", deliver=HOOK)
    stored = world.redis.hget(world.key("definitions"), job.id)
    world.redis.hset(world.key("definitions"), job.id, stored.replace(b'"rule":', b'"rule":7,"was":'))
    [alert] = heard(world, "1m")
    assert "Job 'sync' does not fire, since its record cannot be read" in alert
    assert (kinds(world), heard(world, "1h")) == (["unreadable"], [])
    world.redis.hset(world.key("definitions"), job.id, stored)
    world.beat()
    world.beat()
    succeed(world)
    assert "works again" in heard(world)[0]


def test_a_record_of_rubbish_is_told_in_the_inbox(world):
    job = world.add("every 1m", deliver=HOOK)
    world.redis.hset(world.key("definitions"), job.id, b"\xff")
    world.look("1m")
    assert job.id in world.client.inbox()[0].content


@pytest.mark.parametrize("paused", [False, True])
def test_a_job_is_stale_whatever_the_reason(world, paused):
    job = world.add("manual", deliver=HOOK, stale_after="2h", paused=paused)
    assert heard(world, "119m") == []
    assert "no success for 2h" in heard(world, "1m")[0]
    assert heard(world, "5h") == []
    world.result(job, "")
    assert "works again" in heard(world)[0]
    assert heard(world, "119m") == []
    assert len(heard(world, "1m")) == 1


def test_stale_after_counts_from_a_later_start_and_ends_with_the_job(world):
    world.add("in 2d", deliver=HOOK, stale_after="1h")
    assert heard(world, "2d") == []
    succeed(world)
    assert heard(world, "2d") == []


def test_stale_after_can_be_taken_off(world):
    job = world.add("manual", deliver=HOOK, stale_after="1h")
    world.client.edit(job.id, stale_after=None)
    assert heard(world, "2h") == []


def test_a_job_without_stale_after_costs_the_beat_nothing(world):
    world.result(world.add("every 1m"))
    assert not world.redis.exists(world.key("lapses"))


def test_a_removed_job_leaves_nothing_of_its_lapses(world):
    world.result(other := world.add())
    world.client.remove(other.id)
    before = world.dump().keys()
    job = world.add("manual", stale_after="1h", failure_target="local")
    world.look("2h")
    world.result(job)
    world.client.remove(job.id)
    assert world.dump().keys() == before


def test_a_lapse_whose_alert_died_is_told_again(world):
    world.add("manual", deliver=HOOK, stale_after="1h")
    world.look("1h")
    world.attempts("permanent")
    assert any("no success" in body for body in heard(world, "1h"))


def test_a_missed_reminder_whose_alert_died_is_told_again(world):
    world.add("in 1h", prompt="Call the dentist", deliver=HOOK, catch_up="skip")
    world.outage("3h")
    world.look()
    world.attempts("permanent")
    assert any("Call the dentist" in body for body in heard(world, "1h"))


def test_skips_are_over_when_the_run_in_their_way_fails(world):
    world.add("every 1s", deliver=HOOK, pause_after=1)
    world.tick("1s")
    hung = world.claim()
    for _ in range(4):
        world.tick("1s")
    world.finish(hung, "error", error="Boom")
    assert len(heard(world, "7h")) == 1
    assert "skipped" not in " ".join(world.client.status().problems)


def test_the_alert_names_the_run_that_hangs_and_not_one_behind_it(world):
    job = world.add("every 1s", deliver=HOOK, max_skips=2)
    hung = world.client.run(job.id)
    world.claim()
    assert f"matins cancel {hung.id}" in "".join(body for _ in range(3) for body in heard(world, "1s"))


@pytest.mark.parametrize(("span", "warned"), [("25h", True), ("73h", False)])
def test_a_stale_after_that_a_weekend_would_pass_is_warned_of(world, span, warned):
    assert bool(world.add("0 9 * * 1-5", stale_after=span).notices) == warned
