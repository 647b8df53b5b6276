"""The audit trail, from each way in."""

import pytest

from matins import NotFoundError
from matins.core import run_context
from matins.core.actor import local_user

HOOK = "webhook:http://127.0.0.1:9/hook"


def actions(world, job=None):
    return [each.action for each in reversed(world.client.audit(job))]


def test_a_jobs_life_is_told_and_outlives_it(world):
    client, job = world.client, world.add("@daily", name="Report", deliver=[HOOK])
    client.edit(job, timeout="5m")
    client.edit(job, timeout="5m")
    client.pause(job, until="1h")
    world.beat("1h")
    failed = world.result(job, state="error", error="x")
    world.attempts("permanent")
    client.acknowledge_incident(client.incidents()[0].id)
    client.redeliver_dead()
    world.attempts("permanent")
    client.discard_dead()
    retry = client.retry(failed.id)
    client.cancel(retry.id)
    client.cancel(retry.id)
    client.remove(job)
    told = [
        "add",
        "edit",
        "pause",
        "resume",
        "run",
        "acknowledge",
        "redeliver",
        "discard",
        "retry",
        "cancel",
        "remove",
    ]
    assert actions(world, job.id) == actions(world, "report") == told
    added, edited = client.audit(job.id)[:-3:-1]
    assert (added.changes["schedule"], added.job_name) == ({"from": None, "to": "@daily"}, "Report")
    assert (edited.changes, edited.actor, edited.via) == (
        {"timeout": {"from": "1h", "to": "5m"}},
        local_user(),
        "python",
    )
    with pytest.raises(NotFoundError):
        client.audit("never")


def test_each_way_in_names_its_actor(site, world):
    job = world.add("@yearly", pause_after=1)

    def latest():
        record = world.client.audit(limit=1)[0]
        return record.action, record.actor, record.via

    site.holding(site.access.create("deploy", "schedule")[1]).post(f"/api/v1/jobs/{job.id}/pause")
    assert latest() == ("pause", "token deploy", "api")
    site.browser().post(f"/jobs/{job.id}/resume")
    assert latest() == ("resume", "token owner", "dashboard")
    site.holding(site.access.new_trigger(job.id)[1]).post(f"/api/v1/jobs/{job.id}/trigger")
    assert latest() == ("trigger", "its trigger secret", "event")
    world.finish(world.claim(), "error")
    assert latest() == ("pause", "matins", "pause_after")
    question = world.ask(choices=["yes", "no"])
    site.stranger.post(world.store.questions.look(question.id).link_path, data={"answer": "yes"})
    assert (*latest(), world.client.audit()[0].summary) == ("answer", "link", "link", "answer: yes")
    with run_context.extended({"MATINS_JOB_ID": "abc"}):
        world.client.set_group("api", rate="1/s")
    assert latest() == ("set_group", "job abc", "run")


def test_it_holds_no_secret(world):
    secret = "hunter2hunter2"
    job = world.add(
        call="json:dumps",
        args={"plain": secret},
        env={"PLAIN": secret},
        check=f"curl -H 'Authorization: Bearer {secret}' http://127.0.0.1:9 {secret}",
        deliver=[
            f"webhook:http://user:{secret}@127.0.0.1:9/?token={secret}",
            "webhook:http://127.0.0.1:9/hook/abc12",
        ],
    )
    world.client.edit(job, env={"PLAIN": secret[::-1]}, args={})
    world.client.answer(world.ask().id, secret)
    secrets = [
        secret,
        secret[::-1],
        "abc12",
        world.client.access.create("ci", "read")[1],
        world.client.access.new_trigger(job.id)[1],
    ]
    stored = str({key: value for key, value in world.dump(audit=True).items() if "audit" in key})
    assert "PLAIN" in stored
    assert not [each for each in secrets if each in stored]


def test_it_is_bounded_and_no_flood_pushes_out_anothers_records(world):
    world.configure(store={"keep_audit": 3})
    quiet, busy = world.add(), world.add(tenant="acme", overlap="allow")
    for number in range(10):
        world.client.run(busy)
        world.client.edit(world.add(tenant="zeta"), name=f"n{number}")
    assert (actions(world, quiet.id), actions(world, busy.id)) == (["add"], ["add", "run", "run", "run"])
    assert len([key for key in world.dump(audit=True) if key.startswith("audit-record:")]) == 1 + 4 + 3


def test_a_repeated_request_is_told_once(world):
    job = world.add()
    for _ in range(2):
        world.client.run(job, key="once")
        world.client.enqueue("json:dumps", key="once")
        world.client.set_tenant("acme", concurrency=1)
    assert actions(world) == ["add", "run", "enqueue", "set_tenant"]


def test_a_backup_brings_back_the_trail_the_limits_and_the_waiting_runs(world, tmp_path):
    world.client.set_group("api", concurrency=1)
    job = world.add("manual", tenant="acme", tags=["x"], concurrency_group="api", overlap="allow")
    runs = [world.client.run(job).id for _ in range(2)]
    running = world.claim()
    world.client.backup(tmp_path / "backup")
    world.start_afresh()
    world.client.restore(tmp_path / "backup")
    assert actions(world) == ["set_group", "add", "run", "run", "restore"]
    assert [each.id for each in world.client.jobs(tag="x", tenant="acme")] == [job.id]
    world.finish(running)
    assert world.claim().run.id == runs[1]
