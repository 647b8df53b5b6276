"""Months on the injected clock, through the real store scripts."""

from itertools import islice, pairwise

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from matins.beat.stalls import Stalls
from matins.core.model.time import DAY, HOUR, MINUTE
from matins.core.schedule.line import occurrences
from matins.core.schedule.timeline import timeline
from matins.runs.pings import Ping
from tests.support.world import START

COOLDOWN = 6 * HOUR
LADDER = 50 * MINUTE
FAILURES = [
    {"fault": "unreachable"},
    {"fault": "quota", "wait": 20 * MINUTE},
    {"fault": "quota", "wait": 3 * DAY},
    {"fault": "model"},
    {},
]
# Each with a length that keeps it to under two hundred occurrences.
SCHEDULES = [
    ("every 4m", 0.5),
    ("*/20 * * * *", 2),
    ("every 7h", 45),
    ("30 2 * * *", 100),
    ("0 9 * * 1", 120),
    ("in 2d", 5),
]


def next_event(world):
    times = [world.redis.zrange(world.key(name), 0, 0, withscores=True) for name in ("due", "reruns")]
    return min((int(found[0][1]) for found in times if found), default=None)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(SCHEDULES),
    st.sampled_from(FAILURES),
    st.sampled_from([{}, {"retries": 2}, {"repeat": 5}]),
    st.floats(0, 0.5),
    st.floats(0, 1),
)
def test_in_any_outage_the_owner_hears_and_no_more_often_than_the_cooldown(
    world, schedule, failure, options, start, length
):
    text, days = schedule
    world.start_afresh()
    world.now = START
    world.configure(store={"keep_runs": 5})
    options = {} if text.startswith("in") and "repeat" in options else options
    job = world.add(text, prompt="Go", tz="Europe/Berlin", deliver="webhook:http://127.0.0.1:9", **options)
    began, ended = START + start * days * DAY, START + (start + length) * days * DAY
    failed_at, heard = [], []

    while (now := next_event(world)) and now < START + days * DAY:
        world.tick(f"{max(now - world.now, 0)}ms")
        while claimed := world.claim():
            if began <= world.now < ended:
                failed_at.append(world.now)
                world.finish(claimed, "error", "", error=f"Failure {world.now}", **failure)
            else:
                world.finish(claimed)
        last = world.client.job(job).state == "completed"
        heard += [(world.now, "failed" in body, last) for body in world.attempts("sent")]

    # Each failure is followed within the ladder by word of some kind, unless word went out within the cooldown.
    for moment in failed_at:
        if moment + LADDER < START + days * DAY:
            assert any(
                moment - COOLDOWN < at <= moment + LADDER and (alert or at > moment) for at, alert, _ in heard
            )
    alerts = [at for at, alert, last in heard if alert and not last]
    assert all(later - earlier >= COOLDOWN for earlier, later in pairwise(alerts))


TROUBLES = ["none", "fails", "hangs", "matins is down", "no worker", "is paused", "stops pinging"]
LONGEST_WAIT = 10 * MINUTE


class Simulation:
    """One job, whose work and whose surroundings are in trouble for a stretch of time."""

    def __init__(self, world, job, trouble, began, ended):
        self.world, self.job, self.trouble, self.began, self.ended = world, job, trouble, began, ended
        self.successes, self.alerts, self._hung = [], [], []

    def has(self, *troubles):
        return self.trouble in troubles and self.began <= self.world.now < self.ended

    def visit(self, now, *, is_occurrence):
        world, job = self.world, self.job
        world.now = now
        if self.has("matins is down"):
            return world.watch.interrupt()
        if self.has("is paused") != (world.client.job(job).state == "paused"):
            (world.client.pause if self.has("is paused") else world.client.resume)(job.id)
        world.tick()
        if not job.expect_ping:
            self._work()
        elif is_occurrence:
            self._ping()
        world.look()
        Stalls(world.store, world.services.settings, world.finisher, world.watch).run_once()
        self.alerts += [now for body in world.attempts("sent") if "works again" not in body]
        return None

    def _ping(self):
        if not self.has("stops pinging", "no worker", "is paused"):
            signal = "fail" if self.has("fails") else "start" if self.has("hangs") else "success"
            secret = self.world.client.ping_url(self.job.id).rpartition("/")[2]
            self.world.client.receive_ping(secret, Ping(signal))
            self.successes += [self.world.now] * (signal == "success")

    def _work(self):
        world = self.world
        for attempt in list(self._hung):
            if (replaced := attempt.run.id in world.store.runs.cancelling()) or not self.has("hangs"):
                self._hung.remove(attempt)
                world.finish(attempt, "cancelled" if replaced else "ok", "")
                self.successes += [world.now] * (not replaced)
        while not self.has("no worker", "stops pinging") and (attempt := world.claim()):
            if self.has("hangs"):
                self._hung.append(attempt)  # with no timeout, so that only its skips can tell of it
                world.store.leases.renew("run", [attempt.lease], 1000 * DAY)
            elif self.has("fails"):
                world.finish(attempt, "error", "", error="Boom")
            else:
                world.finish(attempt, output="")
                self.successes.append(world.now)


@pytest.mark.parametrize("trouble", TROUBLES)
@settings(
    max_examples=6, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(
    st.sampled_from(
        [("every 4m", 4 * MINUTE), ("every 7h", 7 * HOUR), ("30 2 * * *", DAY), ("0 9 * * 1", 7 * DAY)]
    ),
    st.sampled_from([{}, {"overlap": "replace"}, {"catch_up": "skip"}, {"expect_ping": True}]),
    st.integers(1, 20),
    st.integers(1, 30),
)
def test_every_stretch_without_success_is_told_in_time_and_a_healthy_job_never_alerts(
    world, trouble, schedule, options, start, length
):
    text, period = schedule
    world.start_afresh()
    world.now = START
    world.watch.interrupt()
    world.watch.tick(START)
    world.configure(store={"keep_runs": 5})
    options = options | (
        {"stale_after": f"{2 * period + HOUR}ms"} if trouble in ("none", "is paused") else {}
    )
    job = world.add(text, tz="Europe/Berlin", deliver="webhook:http://127.0.0.1:9", **options)
    due = list(
        islice(occurrences(timeline(world.client.job_with_rule(job.id).rule, job.timezone), START), 60)
    )
    began, ended = due[start] - MINUTE, due[start + length] - MINUTE
    simulation = Simulation(world, job, trouble, began, ended)

    for now in sorted({*due, *(min(each + LONGEST_WAIT, due[-1]) for each in due), began, ended}):
        simulation.visit(now, is_occurrence=now in due)

    # Three skips, or `stale_after`; and nothing can be told while Matins is down.
    bound = 4 * period + HOUR + LONGEST_WAIT
    for last, following in pairwise(simulation.successes):
        if following - last > bound:
            deadline = max(last + bound, ended if trouble == "matins is down" else 0)
            made_good = trouble == "matins is down" and following == ended
            assert made_good or any(last < at <= deadline for at in simulation.alerts)
    assert simulation.successes[-1] == due[-1]
    assert all(began <= at <= ended + bound for at in simulation.alerts)
    assert trouble != "none" or simulation.alerts == []
    assert len(simulation.alerts) <= 2 + (ended - began) // COOLDOWN
    assert world.client.incidents() == []
