import pytest

from matins.beat.firing import BATCH, Firing
from matins.core.model.time import HOUR, MINUTE, instant
from tests.support.world import START

pytestmark = pytest.mark.no_fakeredis


@pytest.fixture
def beat(world):
    """Its own clock follows the store's, less the time for which the machine has slept."""
    firing = Firing(world.store, world.watch, lambda: (world.now - firing.slept) / 1000)
    firing.slept = 0

    def settle(span):
        world.advance(span)
        while (rest := firing.run_once()) == 0:
            pass
        return rest

    firing.settle = settle
    return firing


def test_a_burst_is_planned_in_the_second_before_and_fired_at_its_instant(world, beat, monkeypatch):
    count = 2 * BATCH + 1
    world.client.add_many([{"schedule": "* * * * *", "command": "true"}] * count)
    assert beat.settle("58s") == 1000
    assert 0 < beat.settle("1s") < 1000
    assert world.broker.depth("runs") == 0
    monkeypatch.setattr("matins.beat.firing.plan", None)  # nothing is left to plan
    beat.settle("1s")
    assert len({message.id for message in world.broker.queues["runs"]}) == count


def test_changes_after_the_planning_count(world, beat):
    paused, removed, moved, renamed, kept = (world.add("* * * * *") for _ in range(5))
    beat.settle("59s500ms")
    world.client.pause(paused)
    world.client.remove(removed)
    world.client.edit(moved, schedule="@daily")
    world.client.edit(renamed, name="new")
    added = world.add("* * * * *")
    beat.settle("500ms")
    assert {(run.job_id, run.job_name) for run in world.client.runs()} == {
        (renamed.id, "new"),
        (kept.id, None),
        (added.id, None),
    }


def test_a_beat_whose_clock_runs_fast_fires_nothing_early(world, beat):
    world.add()
    beat.settle("59s")
    beat.slept = -1000
    beat.settle("0s")
    assert world.states() == []
    beat.settle("1s")
    assert world.states() == ["queued"]


def test_a_plan_from_before_a_sleep_is_not_used(world, beat):
    world.add()
    beat.settle("59s")
    beat.slept = HOUR
    beat.settle("1h1s")
    assert world.states() == ["missed", "queued"]
    assert instant(world.client.runs()[0].scheduled_for) == START + HOUR + MINUTE
