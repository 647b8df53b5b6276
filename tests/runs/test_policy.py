import pytest

from matins.beat.stalls import Stalls
from matins.core.model.status import Role
from matins.core.model.time import HOUR, MINUTE, instant, moment
from matins.delivery import notices
from matins.store.keys import FORMAT
from tests.support.world import START, at

HOOK = "webhook:http://127.0.0.1:9/hook"
DOWN = {"state": "error", "error": "No connection.", "fault": "unreachable", "output": ""}
BROKEN = {"state": "error", "error": "It exited with code 1.", "output": ""}


def quota(wait):
    return {"state": "error", "error": "No quota.", "fault": "quota", "wait": wait, "output": ""}


def add(world, schedule, **options):
    return world.add(schedule, prompt="Go", deliver=HOOK, name="n", **options)


def after(world, span, **result):
    """Time passes, and what is then queued ends in this way. Returns how many ran, and what was sent."""
    world.tick(span)
    ran = 0
    while claimed := world.claim():
        world.finish(claimed, **result)
        ran += 1
    return ran, world.attempts("sent")


@pytest.mark.parametrize(
    ("schedule", "options"), [("in 1d", {}), ("every 1d", {}), ("every 1d", {"repeat": 1})]
)
def test_an_unreachable_provider_is_tried_after_5_15_and_30_minutes_and_then_its_owner_hears(
    world, schedule, options
):
    job = add(world, schedule, **options)
    for span in ("1d", "5m", "15m"):
        assert after(world, span, **DOWN) == (1, [])
    assert after(world, "29m", **DOWN) == (0, [])
    ran, [notice] = after(world, "1m", **DOWN)
    assert (ran, "No connection." in notice, "attempt 4" in notice) == (1, True, True)
    assert (world.states(), world.client.job(job).repeat.completed) == (["error"], 1)


def test_a_re_run_that_succeeds_sends_only_its_result(world):
    add(world, "in 1m")
    after(world, "1m", **DOWN)
    assert after(world, "5m") == (1, ["done"])
    assert (world.client.runs()[0].error, world.client.incidents()) == (None, [])


@pytest.mark.parametrize(("every", "held"), [("4m", False), ("5m", False), ("5m1s", True)])
def test_a_rung_yields_to_an_occurrence_that_comes_first_or_with_it(world, every, held):
    add(world, f"every {every}")
    assert len(after(world, every, **DOWN)[1]) == (0 if held else 1)
    assert world.states() == (["queued"] if held else ["error"])


def test_the_end_of_a_finite_job_is_always_told_even_within_the_cooldown(world):
    add(world, "every 1m", repeat=3)
    assert [len(after(world, "1m", **BROKEN)[1]) for _ in range(3)] == [1, 0, 1]


@pytest.mark.parametrize("change", [{"schedule": "@weekly"}, {"paused": True}])
def test_a_schedule_edit_drops_the_re_run_and_lets_its_notice_out(world, change):
    job = add(world, "every 1d")
    after(world, "1d", **DOWN)
    world.client.edit(job, name="kept")
    assert world.states() == ["queued"]
    world.client.edit(job, **change)
    ran, [notice] = after(world, "1h")
    assert (ran, world.states(), "No connection." in notice) == (0, ["error"], True)


def test_a_manual_run_neither_climbs_the_ladder_nor_waits_behind_one(world):
    job = add(world, "every 1d")
    after(world, "1d", **DOWN)
    world.result(job, **DOWN)
    assert world.states() == ["queued", "error"]


def test_retries_back_off_and_only_the_last_failure_is_told(world):
    job = world.add("in 1m", retries=2, deliver=HOOK)
    assert [after(world, span, **BROKEN)[0] for span in ("1m", "4s", "1s", "9s")] == [1, 0, 1, 0]
    assert (world.entries(), world.client.job(job).last_status) == ([], "error")
    assert len(after(world, "1s", state="timeout", error="Too slow.")[1]) == 1
    assert [(run.state, run.attempt) for run in world.client.runs()] == [("timeout", 3)]


def test_a_waiting_retry_can_be_cancelled(world):
    world.add("in 1m", retries=1)
    after(world, "1m", **BROKEN)
    world.client.cancel(world.client.runs()[0])
    assert (after(world, "1h")[0], world.states()) == (0, ["cancelled"])


def test_a_dense_job_is_held_with_one_notice_and_resumes_on_its_lattice(world):
    job = add(world, "every 10m")
    _, [notice] = after(world, "10m", **quota(25 * MINUTE))
    assert "held until Mon 2027-01-04 00:35 UTC (in 25m)." in notice
    assert instant(world.client.job(job).next_run_at) == START + 40 * MINUTE
    assert [after(world, span)[0] for span in ("10m", "10m", "5m", "5m")] == [0, 0, 0, 1]
    assert world.states() == ["error", "skipped", "skipped", "ok"]


def test_a_sparse_job_gets_one_recovery_run_and_no_second(world):
    job = add(world, "every 1d")
    _, [notice] = after(world, "1d", **quota(HOUR))
    assert "runs once then" in notice
    assert after(world, "1h", **quota(HOUR)) == (1, [])
    assert (after(world, "12h")[0], world.states(), world.client.job(job).repeat.completed) == (
        0,
        ["error"],
        1,
    )
    after(world, "11h", **quota(HOUR))
    assert world.states() == ["error", "error"]


def test_a_hold_is_elapsed_time_across_a_clock_change(world):
    world.now = at("2027-03-27T12:00+01:00")
    add(world, "30 1 * * *", tz="Europe/Berlin")
    _, [notice] = after(world, "13h30m", **quota(2 * HOUR))
    assert "04:30 CEST (in 2h)" in notice
    assert instant(world.client.runs()[0].retry_at) == world.now + 2 * HOUR


def test_changing_the_model_lifts_a_hold(world):
    job = add(world, "every 10m")
    after(world, "10m", **quota(10 * HOUR))
    assert world.client.edit(job, model="openai:other").held_until is None
    assert after(world, "10m")[0] == 1


def test_an_incident_alerts_once_reminds_after_the_cooldown_and_tells_of_recovery(world):
    add(world, "every 1h")
    errors = [f"Row {n} of request req_{n}a7f failed at /tmp/x{n}" for n in range(8)]
    assert [len(after(world, "1h", **BROKEN | {"error": each})[1]) for each in errors] == [
        1,
        0,
        0,
        0,
        0,
        0,
        1,
        0,
    ]
    assert len(after(world, "1h", **BROKEN | {"error": "Disk full"})[1]) == 1
    assert [incident.count for incident in world.client.incidents()] == [1, 8]
    assert after(world, "1h")[1] == ["Job 'n' works again, after 9h.", "done"]
    assert (world.client.incidents(), after(world, "1h")[1]) == ([], ["done"])


def test_an_acknowledged_incident_reminds_no_more(world):
    add(world, "every 1d")
    after(world, "1d", **BROKEN)
    world.client.acknowledge_incident(world.client.incidents("n")[0])
    assert after(world, "1d", **BROKEN) == (1, [])
    assert "works again" in after(world, "1d")[1][0]


def test_errors_that_never_repeat_do_not_alert_without_end(world):
    add(world, "every 1m")
    alerts = sum(len(after(world, "1m", **BROKEN | {"error": "x" * n})[1]) for n in range(1, 40))
    assert alerts == len(world.client.incidents()) == 11


def test_a_run_that_stops_at_its_gate_does_not_vouch_for_the_model(world):
    add(world, "every 1m")
    after(world, "1m", **DOWN)
    assert after(world, "1m", output="", gated=True) == after(world, "1m", **DOWN) == (1, [])


def test_two_runs_that_fail_together_alert_once(world):
    job = world.add(overlap="allow", deliver=HOOK)
    for _ in range(2):
        world.client.run(job)
    first, second = world.claim(), world.claim()
    finish = world.store.runs.finish

    def overtaken(*arguments, **options):
        world.store.runs.finish = finish
        world.finish(second, **BROKEN)
        return finish(*arguments, **options)

    world.store.runs.finish = overtaken
    world.finish(first, **BROKEN)
    assert (len(world.entries()), world.client.incidents()[0].count) == (1, 2)


def test_a_job_can_pause_itself_after_failures_in_a_row(world):
    job = add(world, "every 1m", pause_after=3)
    sent = [after(world, "1m", **BROKEN) for _ in range(4)]
    assert [(ran, len(notices)) for ran, notices in sent] == [(1, 1), (1, 0), (1, 1), (0, 0)]
    assert (f"matins resume {job.id}" in sent[2][1][0], world.client.job(job).state) == (True, "paused")


def test_a_fault_in_the_notice_loses_no_record_and_the_next_failure_alerts(world, monkeypatch):
    job = add(world, "every 1m")
    with monkeypatch.context() as patched:
        patched.setattr(notices, "failure", lambda *_: 1 / 0)
        after(world, "1m", **BROKEN)
    assert (world.states(), len(world.client.incidents())) == (["error"], 1)
    assert "ZeroDivisionError" in world.client.job(job).last_delivery_error
    assert len(after(world, "1m", **BROKEN)[1]) == 1


@pytest.mark.parametrize(
    ("served", "said", "minutes"), [(False, "No worker serves", 2), (True, "waited over 10m", 11)]
)
def test_a_run_that_no_worker_takes_is_an_incident(world, served, said, minutes):
    stalls, heard = Stalls(world.store, world.services.settings, world.finisher, world.watch), {}
    if served:
        world.store.fleet.announce(
            Role(format=FORMAT, kind="worker", host="h", pid=1, started_at=moment(START), pools=["default"]),
            9 * HOUR,
        )
    world.client.run(add(world, "@yearly"))
    for minute in range(1, 400):
        world.tick("59s999ms" if minute == 1 else "1m")
        stalls.run_once()
        heard |= dict.fromkeys([minute], sent[0]) if (sent := world.attempts("sent")) else {}
    assert (len(heard), said in heard[minutes], world.states()) == (2, True, ["queued"])
    assert "works again" in after(world, "0s")[1][0]


@pytest.mark.parametrize(
    "lift",
    [lambda world, job: world.client.edit(job, model="openai:b"), lambda world, job: world.result(job)],
)
def test_lifting_a_hold_frees_its_recovery_run(world, lift):
    job = add(world, "every 1d")
    after(world, "1d", **quota(481 * HOUR))
    lift(world, job)
    assert [after(world, span)[0] for span in ("1s", "1d")] == [1, 1]


def test_a_job_that_fails_on_and_off_is_told_of_three_times_and_then_once_it_stays_well(world):
    add(world, "every 1m")
    sent = [
        body
        for minute in range(60)
        for body in after(world, "1m", **(BROKEN if minute % 2 == 0 else {"output": ""}))[1]
    ]
    assert (len(sent), "on and off" in sent[-1], len(world.client.incidents())) == (5, True, 1)
    assert "works again" in after(world, "6h", output="")[1][0]


def test_retries_yield_to_the_next_occurrence_too(world):
    add(world, "every 1m", retries=20)
    assert [len(after(world, span, **BROKEN)[1]) for span in ("1m", "5s", "10s", "20s")] == [0, 0, 0, 1]


def test_a_follower_is_held_too_and_alerts_when_a_second_run_meets_the_outage(world):
    leader = world.add("@yearly")
    follower = add(world, "manual", after=leader.id)
    heard = []
    for result in (DOWN, DOWN, quota(HOUR), {}):
        world.result(leader)
        heard.append(len(after(world, "1m", **result)[1]))
    assert (heard, world.states(follower)[-1]) == ([0, 1, 1, 0], "skipped")
