"""What a later release may have written, and what other settings may not undo."""

import json

import pytest

from matins import InputError, MatinsError
from matins.beat.pruning import Pruning
from matins.client.internal import Client
from matins.core.model.base import Model
from matins.core.model.job import JobSpec
from matins.core.model.shape import shape_of
from matins.core.settings import Settings
from matins.core.settings.live import LiveSettings
from matins.services import Services


def stored(world, job):
    return json.loads(world.redis.hget(world.key("definitions"), job.id))


def rewrite(world, job, **fields):
    world.redis.hset(world.key("definitions"), job.id, json.dumps(stored(world, job) | fields))


def test_a_later_format_is_used_only_if_it_allows_this_release(world):
    job = world.add()
    world.redis.set(world.key("format"), 3)
    assert (world.client.pause(job).state, world.redis.get(world.key("format"))) == ("paused", b"3")
    world.redis.set(world.key("oldest-reader"), 3)
    with pytest.raises(MatinsError, match="Upgrade Matins"):
        world.client.resume(job)


def test_every_default_is_written_out(world):
    filled = {
        name
        for name, field in JobSpec.model_fields.items()
        if field.get_default(call_default_factory=True) not in (None, [], {})
    }
    assert stored(world, world.add()).keys() == filled | {"command", "rule"}


def test_a_new_default_does_not_reach_a_stored_job(world):
    class Later(JobSpec):
        jitter: str | None = "5s"
        skills: list[str] = ["all"]
        overlap: str = "allow"

    read = shape_of(Later, Model).model_validate(stored(world, world.add()))
    assert (read.jitter, read.skills, read.overlap) == (None, [], "skip")


@pytest.mark.parametrize(
    "change",
    [
        lambda client, job: client.pause(job),
        lambda client, job: client.edit(job, command="date", name=None, timeout="5m"),
    ],
)
def test_unknown_fields_survive_a_rewrite_at_any_depth(world, change):
    job = world.add(name="job", origin="ntfy:me")
    known = stored(world, job)
    later = {
        "approve": ["start"],
        "off": False,
        "rule": known["rule"] | {"skip": [1]},
        "origin": known["origin"] | {"user": "7"},
    }
    rewrite(world, job, **later)
    changed = change(world.client, job)
    assert stored(world, job).items() >= later.items()
    assert (stored(world, job).get("name"), stored(world, job)["command"]) == (changed.name, changed.command)


def test_unknown_fields_survive_an_apply(world, tmp_path):
    file = tmp_path / "jobs.toml"
    for command in ("true", "date"):
        file.write_text(f'[[jobs]]\nname = "a"\nschedule = "@daily"\ncommand = "{command}"')
        world.client.apply(file)
        job = world.client.job("a")
        if command == "true":
            rewrite(world, job, labels_of_later=["x"])
    assert (job.command, stored(world, job)["labels_of_later"]) == ("date", ["x"])


def test_a_change_from_one_to_true_is_a_change(world):
    job = world.add(call="a:b", args={"n": 1})
    assert world.client.edit(job, args={"n": True}).args["n"] is True


def test_an_incidents_unknown_fields_survive(world):
    job = world.add()
    world.result(job, state="error", error="No.")
    record = json.loads(world.redis.hget(world.key("incidents"), job.id))
    record["incidents"][0]["severity"], record["history"] = "high", [1]
    world.redis.hset(world.key("incidents"), job.id, json.dumps(record))
    world.result(job, state="error", error="No.")
    world.client.acknowledge_incident(world.client.incidents()[0].id)
    record = json.loads(world.redis.hget(world.key("incidents"), job.id))
    assert ([(each["severity"], each["count"]) for each in record["incidents"]], record["history"]) == (
        [("high", 2)],
        [1],
    )


def test_a_stored_job_that_todays_rules_would_refuse_still_runs_and_can_be_edited(world):
    job = world.add(command="echo hi")
    rewrite(
        world, job, name="n" * 300, timeout="50s", retries=500, pool="default", max_turns=3, catch_up="later"
    )
    assert world.client.edit(job, timeout="1m").retries == 500
    world.tick("1m")
    world.work()
    assert world.states(job) == ["ok"]
    with pytest.raises(InputError, match="retries"):
        world.client.edit(job, retries=500)


def test_a_state_that_is_not_known_to_be_final_is_unfinished(world):
    job = world.add()
    world.tick("1m")
    [run] = world.client.runs(job)
    world.redis.hset(world.key(f"run:{run.id}"), "state", "waiting")
    world.tick("1m")
    assert (world.states(job), world.client.get_run(run.id).finished) == (["waiting", "skipped"], False)
    assert world.client.get_run(run.id).model_dump(mode="json")["state"] == "waiting"


def test_a_worker_leaves_a_job_that_needs_what_it_lacks_and_its_owner_hears(world, tmp_path):
    job = world.add("manual", command=f"touch {tmp_path}/ran", deliver="origin", origin="cli:me")
    world.redis.hset(world.key(f"job:{job.id}"), "needs", "command approval")
    assert "approval" in world.client.edit(job, timeout="1m").problems[-1]
    run = world.client.run(job)
    for _ in range(12):
        world.work()
        world.tick("15s")
    assert (world.client.get_run(run.id).state, (tmp_path / "ran").exists()) == ("queued", False)
    assert ["'approval'" in each.content for each in world.client.inbox()] == [True]

    world.worker._actions["approval"] = None  # as in a later release
    world.work()
    run = world.client.get_run(run.id)
    assert (run.state, run.attempt, world.client.incidents()) == ("ok", 1, [])


def test_a_run_that_was_passed_over_can_be_cancelled(world):
    job = world.add("manual")
    world.redis.hset(world.key(f"job:{job.id}"), "needs", "approval")
    run = world.client.run(job)
    world.work()
    assert world.client.cancel(run.id).state == "cancelled"
    assert "passed-over" not in world.dump()


def test_a_clients_own_settings_prune_nothing(world):
    job = world.add("manual")
    for _ in range(5):
        world.result(job)
    own = Settings(home=world.home, store={"keep_runs": 1, "keep_for": "1s"})
    other = Client(Services.open(LiveSettings(own), world.store))
    world.advance("1h")
    other.cancel(other.run(job).id)
    Pruning(world.store).run_once()
    assert world.states(job) == ["ok"] * 5 + ["cancelled"]


def test_nothing_is_pruned_until_a_role_has_written_its_limits(world):
    world.redis.delete(world.key("limits"))
    job = world.add("manual")
    for _ in range(102):
        world.client.cancel(world.client.run(job).id)
    world.advance("99d")
    Pruning(world.store).run_once()
    assert len(world.states(job)) == 102


def test_a_role_writes_its_limits_and_a_command_does_not(stack):
    stack.configure(store__keep_runs=7, concurrency_groups__gpu=3)
    stack.start("beat")
    stack.configure(store__keep_runs=1, concurrency_groups__gpu=9)
    stack.cli("add", "manual", "--command", "true")
    limits = stack.client._store.limits.read()
    assert (limits.keep_runs, limits.groups) == (7, {"gpu": 3})
