"""Months on the injected clock, through the real store scripts."""

from itertools import pairwise

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from matins.core.model.time import DAY, HOUR, MINUTE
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
