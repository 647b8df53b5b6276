import socket
from datetime import UTC, datetime

from matins.core.model.status import Role
from matins.store.keys import FORMAT


def worker_on(world, host):
    role = Role(
        format=FORMAT, kind="worker", host=host, pid=1, started_at=datetime.now(UTC), pools=["default"]
    )
    world.store.fleet.announce(role, 60_000)


def about_jobs(world):
    return [finding for finding in world.client.doctor() if finding.startswith("Job ")]


def test_missing_keys_are_found_when_a_job_is_added_and_by_doctor(world, monkeypatch):
    worker_on(world, socket.gethostname())
    job = world.add(prompt="Hello", model="openai:any", env={"TICKETS": None})
    for findings in (job.notices, about_jobs(world)):
        assert ["OPENAI_API_KEY" in findings[0], "TICKETS" in findings[1]] == [True, True]
    monkeypatch.setenv("OPENAI_API_KEY", "set")
    monkeypatch.setenv("TICKETS", "set")
    assert about_jobs(world) == []


def test_another_machines_keys_are_not_judged_from_here(world):
    worker_on(world, "elsewhere")
    world.add(prompt="Hello", model="openai:any")
    assert about_jobs(world) == []


def test_a_script_whose_pool_other_machines_serve_is_told_to_name_its_own(world, tmp_path):
    (script := tmp_path / "local.sh").write_text("date")
    assert world.add(script=script).notices == []
    worker_on(world, "elsewhere")
    assert "Workers on elsewhere" in world.add(script=script).notices[0]
    assert world.add(script=script, pool="here").notices == []
