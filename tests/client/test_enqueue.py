import json
import textwrap
from datetime import datetime, timedelta

import pytest

from matins import InputError
from matins.core.model.time import moment

QUICK = {"inline": True}


def echo(world, obj=1, **options):
    return world.client.enqueue(json.dumps, args={"obj": obj}, **QUICK | options)


def test_a_call_runs_once_and_leaves_no_job(world, receiver):
    run = echo(world, [7], deliver=receiver.target)
    assert run.model_dump() == world.client.get_run(run.id).model_dump()
    world.work()
    world.deliver()
    assert receiver.contents[0].endswith("[7]")
    assert [each.id for each in world.client.runs("json:dumps")] == [run.id]
    assert (world.client.jobs(), world.client.status().counts.jobs) == ([], 0)


def test_calls_neither_skip_nor_wait_for_each_other(world):
    runs = [echo(world, number) for number in range(3)]
    assert [world.claim().job.args for _ in runs] == [{"obj": number} for number in range(3)]
    assert len({run.job_id for run in [*runs, echo(world, retries=1)]}) == 2


@pytest.mark.parametrize(
    "when", [{"delay": "10m"}, {"delay": 600}, {"delay": timedelta(minutes=10)}, {"at": "2027-01-04T00:10"}]
)
def test_a_call_for_later(world, when):
    run = echo(world, **when)
    assert (run.model_dump(), run.wake_at) == (
        world.client.get_run(run.id).model_dump(),
        moment(world.now + 600_000),
    )
    assert world.go_on(run, "599s")[0].state == "waiting"
    run, _ = world.go_on(run, "1s")
    assert (run.state, run.attempt, run.wakes) == ("ok", 1, 0)


def test_it_can_be_cancelled_before_its_time(world):
    assert world.client.cancel((run := echo(world, delay="1h")).id).state == "cancelled"
    assert world.go_on(run, "2h")[0].attempt == 0


def test_it_has_steps_retries_and_incidents(world, code):
    work = code.function("def main(n):\n    matins.step('a', did, n)\n    raise ValueError('No')")
    run = world.client.enqueue(work.pop("call"), args={"n": 7}, retries=1, **work)
    world.work()
    run, _ = world.go_on(run, "1h")
    assert (run.state, run.attempt, code.done) == ("error", 2, ["7"])
    assert world.client.incidents()[0].job_name == run.job_name


def test_a_key_is_remembered_for_a_day_however_busy_its_function_is(world):
    world.configure(store={"keep_runs": 1})
    first = echo(world, key="a")
    for _ in range(5):
        echo(world)
        world.work()
    again = echo(world, 2, key="a", retries=3)
    assert (again.id, again.state, world.claim()) == (first.id, "ok", None)
    assert 0 < world.redis.ttl(world.key(f"run:{first.id}")) <= 86_400
    assert not world.redis.hexists(world.key(f"run:{first.id}"), "args")


def test_a_hidden_job_goes_with_its_last_run_and_comes_back_with_the_next(world):
    later, done = echo(world, delay="100d", retries=1), echo(world)
    world.work()
    world.beat("31d")
    assert [key for key in world.dump() if done.job_id in key] == []
    assert world.go_on(later, "70d")[0].state == "ok"
    assert world.go_on(echo(world), "0s")[0].state == "ok"


def test_a_function_brings_its_folder(world, tmp_path, monkeypatch):
    (tmp_path / "own_reports.py").write_text("def build(): return 'Built'")
    monkeypatch.syspath_prepend(tmp_path)
    assert world.go_on(world.client.enqueue("own_reports:build"), "0s")[1].output == "Built"


@pytest.mark.parametrize(
    ("function", "options", "fix"),
    [
        (lambda: 1, {}, "top of a module"),
        (textwrap.TextWrapper().fill, {}, "top of a module"),
        ("json", {}, "module:function"),
        ("json:dumps", {"args": {"obj": datetime.max}}, "datetime is not JSON"),  # noqa: DTZ901
        ("json:dumps", {"args": {"obj": {1: 2}}}, "keys must be text"),
        ("json:dumps", {"delay": "soon"}, "such as '10m'"),
        ("json:dumps", {"delay": 1, "at": "2030-01-01"}, "not both"),
        ("json:dumps", {"schedule": "daily"}, "use add"),
        ("json:dumps", {"retrys": 1}, "retries"),
        ("json:dumps", {"order_id": 1}, "go in args"),
        ("json:dumps", {"key": ""}, "names this call"),
    ],
)
def test_bad_input_stores_nothing(world, function, options, fix):
    before = world.dump()
    with pytest.raises(InputError, match=fix):
        world.client.enqueue(function, **options)
    assert world.dump() == before


def test_a_hidden_job_cannot_be_edited_run_or_followed(world):
    for use in (world.client.pause, world.client.run, lambda id: world.add(after=id)):
        with pytest.raises(InputError, match="one-off calls"):
            use(echo(world).job_id)
