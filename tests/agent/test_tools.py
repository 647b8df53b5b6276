import json
import re
import socket
import sys
from pathlib import Path

import pytest

from matins import InputError
from matins.client.restricted import for_token
from tests.support.http_server import Response
from tests.support.redis_server import free_port
from tests.support.waiting import alive, lines, until

MCP_SERVER = str(Path(__file__).parents[1] / "support" / "mcp_server.py")


@pytest.fixture
def use(world, model_server, tmp_path):
    """Has the model make these calls, and returns what it was answered."""

    def use(*calls, job=None, **options):
        model_server.calls = list(calls)
        run, _ = world.run(job, prompt="Go", **{"workdir": tmp_path} | options)
        assert run.state == "ok", run.error
        return model_server.tool_results

    return use


def test_shell_files_and_scheduling_are_off_unless_granted(use, model_server):
    use()
    assert model_server.tools == {"web_fetch", "save_note", "send_message"}
    use(toolsets="none")
    assert model_server.tools == set()


def test_the_shell_runs_as_scripts_do(use, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "swordfish")
    command = 'pwd -P; echo "[$OPENAI_API_KEY] $MATINS_JOB_NAME $API_TOKEN" >&2; exit 3'
    [said] = use(("shell", {"command": command}), toolsets="shell", name="n", env={"API_TOKEN": "hunter22"})
    assert sorted(said.splitlines()) == sorted(["Exit code 3", str(tmp_path), "[] n ***"])


def test_a_timeout_in_a_tool_ends_its_processes(world, model_server, tmp_path):
    world.run(prompt="Loads the libraries")
    model_server.calls = [("shell", {"command": "sleep 100 & echo $! > pid; wait"})]
    run, _ = world.run(prompt="Go", toolsets="shell", workdir=tmp_path, timeout="2s")
    assert (run.state, alive(*lines(tmp_path / "pid"))) == ("timeout", False)


def test_files_stay_within_the_workdir(use, tmp_path):
    (inside := tmp_path / "inside").mkdir()
    (tmp_path / "private").write_text("hunter22")
    (inside / "link").symlink_to(tmp_path)
    calls = [
        ("write_file", {"path": "a/b.txt", "content": "hello"}),
        ("read_file", {"path": "a/b.txt"}),
        ("list_files", {}),
    ]
    calls += [
        ("read_file", {"path": path}) for path in ("../private", str(tmp_path / "private"), "link/private")
    ]
    calls += [("write_file", {"path": "link/new", "content": "x"}), ("read_file", {"path": "gone"})]
    said = use(*calls, toolsets="files", workdir=inside)
    assert said[:3] == ["Wrote 5 bytes.", "hello", "a/\nlink/"]
    assert all("outside the workdir" in each for each in said[3:7])
    assert ("No such file" in said[7], (tmp_path / "new").exists()) == (True, False)


def test_files_cannot_rewrite_what_would_run(use, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "pre.sh").write_text("echo news")
    calls = [
        ("write_file", {"path": path, "content": "x"}) for path in ("pre.sh", ".profile", "home/matins.toml")
    ]
    assert all("may touch" in each for each in use(*calls, toolsets="files", script=tmp_path / "pre.sh"))


def test_the_web_tool_fetches_no_private_address_unless_allowed(world, use, model_server, receiver):
    receiver.answer = lambda request: Response(200, "<h1>News</h1>", {"content-type": "text/html"})
    [refusal] = use(("web_fetch", {"url": receiver.url}))
    assert ("allow_private_urls" in refusal, "allow_local" in refusal) == (True, False)
    assert receiver.requests == []
    world.configure(agent=model_server.settings(allow_private_urls=True))
    assert "News" in use(("web_fetch", {"url": receiver.url}))[0]


def test_notes_last_from_run_to_run_and_belong_to_one_job(world, use, model_server):
    job = world.add(prompt="Go")
    saved = use(
        ("save_note", {"name": "seen", "text": "ticket 41"}),
        ("save_note", {"name": "x", "text": "x" * 20_000}),
        job=job,
    )
    assert "room for" in saved[1]
    use(job=job)
    assert "seen: ticket 41" in model_server.told
    use()
    assert "ticket 41" not in model_server.told
    world.client.remove(job)
    assert f"memory:{job.id}" not in world.dump()


def test_send_message_queues_skips_the_runs_own_target_and_refuses_a_raw_url(
    world, use, model_server, receiver
):
    world.configure(
        agent=model_server.settings(), destinations={"ops": f"{receiver.target}/ops", "me": receiver.target}
    )
    sends = [
        ("send_message", {"target": target, "text": "FYI"})
        for target in ("ops", "me", f"{receiver.target}/raw")
    ]
    queued, skipped, refused = use(*sends, deliver=receiver.target)
    assert ("Queued" in queued, "final reply" in skipped, "not a configured destination" in refused) == (
        True,
    ) * 3
    world.deliver()
    assert [(each.path, each.json["type"]) for each in receiver.requests] == [
        ("/hook/ops", "run.message"),
        ("/hook", "run.finished"),
    ]


def test_an_agent_schedules_within_the_trust_rule(world, use, model_server):
    world.configure(agent=model_server.settings(toolsets=["shell", "files", "notes", "schedule"]))
    others = world.add(prompt="Not yours")
    job = world.add(prompt="Go", origin="ntfy:me", model="openai:own", daily_tokens=75)
    made, often, raw, theirs = use(
        ("schedule_job", {"schedule": "in 1w", "prompt": "Follow up"}),
        ("schedule_job", {"schedule": "every 1s", "prompt": "Spin"}),
        ("schedule_job", {"schedule": "in 1h", "prompt": "Leak", "deliver": "webhook:http://127.0.0.1:9"}),
        ("remove_job", {"job_id": others.id}),
        job=job,
    )
    child = world.client.job(json.loads(made)["id"])
    assert (child.toolsets, str(child.origin), len(world.client.jobs())) == (["notes"], "ntfy:me", 3)
    assert ("not a configured destination" in raw, "You have no job" in theirs) == (True, True)
    assert (child.model, "every 5m" in often) == ("openai:own", True)
    assert "daily budget" in world.run(child)[0].error
    world.advance("1d")
    use(("edit_job", {"job_id": child.id, "paused": True}), job=job)
    assert world.client.job(child).state == "paused"


@pytest.mark.parametrize(
    "field", ["command", "script", "call", "interpreter", "env", "workdir", "model", "base_url", "toolsets"]
)
def test_what_a_model_may_never_set(world, field):
    with pytest.raises(InputError, match="owner"):
        for_token(world.client, None, world.client.access.create("bot", "schedule")[0]).change(
            world.add(prompt="Go").id, {field: "x"}
        )


@pytest.mark.parametrize(
    "powers", [{"prompt": "Go", "toolsets": "files"}, {"prompt": "Go", "agent_command": "x"}, {}]
)
def test_a_model_cannot_rewrite_the_prompt_of_a_job_with_powers(world, powers):
    with pytest.raises(InputError, match="owner"):
        for_token(world.client, None, world.client.access.create("bot", "schedule")[0]).change(
            world.add(**powers).id, {"prompt": "Delete everything"}
        )


def test_mcp_over_stdio(world, use, model_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "swordfish")
    world.configure(agent=model_server.settings(mcp={"tickets": {"command": [sys.executable, MCP_SERVER]}}))
    [said] = use(("tickets_count", {"queue": "billing"}), toolsets="mcp:tickets")
    assert ("billing has 7" in said, "key None" in said, alive(re.search(r"pid (\d+)", said)[1])) == (
        True,
        True,
        False,
    )


@pytest.fixture
def tickets(world, model_server):
    world.configure(agent=model_server.settings(mcp={"tickets": {"command": [sys.executable, MCP_SERVER]}}))


@pytest.mark.slow
def test_an_mcp_tools_huge_answer_is_cut_whatever_its_form(use, model_server, tickets):
    forms = ("text", "json", "parts", "error", "picture")
    answers = use(*(("tickets_export", {"form": form}) for form in forms), toolsets="mcp:tickets")
    assert [("first" in each, "last" in each) for each in answers] == [(True, True)] * 5
    assert ["bytes in all" in each for each in answers] == [True] * 4 + [False]
    assert "too large" in answers[-1]
    assert len(model_server.requests[-1].body) < 200_000


@pytest.mark.slow
def test_mcp_tools_get_names_that_any_provider_takes(use, model_server, tickets):
    use(toolsets="mcp:tickets")
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in model_server.tools)
    names = sorted(name for name in model_server.tools if "queue" in name)
    answers = use(*((name, {}) for name in names), toolsets="mcp:tickets")
    assert names[1] == "tickets_queue_size"
    assert answers == [f"I am {name}" for name in ("queue." + "long" * 20, "queue_size", "queue.size")]


@pytest.mark.slow
def test_an_mcp_server_that_exits_in_a_call_fails_the_run_with_its_last_words(world, model_server, tickets):
    model_server.calls = [("tickets_crash", {})]
    run, said = world.run(prompt="Go", toolsets="mcp:tickets")
    assert ["the database is locked" in text for text in (run.error, said.stderr)] == [True, True]


def test_an_mcp_server_that_will_not_start_says_why_without_its_secrets(world, model_server):
    command = ["sh", "-c", "echo $TICKETS_TOKEN has expired >&2; exit 1"]
    servers = {"tickets": {"command": command, "env": {"TICKETS_TOKEN": "hunter2abc"}}}
    world.configure(agent=model_server.settings(mcp=servers))
    run, said = world.run(prompt="Go", toolsets="mcp:tickets")
    assert ["*** has expired" in text for text in (run.error, said.stderr)] == [True, True]


def test_mcp_over_http(world, use, model_server, stack):
    port = free_port()
    stack.spawn(sys.executable, MCP_SERVER, port)

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    until(listening, 60)
    world.configure(agent=model_server.settings(mcp={"tickets": {"url": f"http://127.0.0.1:{port}/mcp"}}))
    assert "billing has 7" in use(("tickets_count", {"queue": "billing"}), toolsets="mcp:tickets")[0]


@pytest.mark.parametrize("servers", [{}, {"tickets": {"command": "/gone/server"}}])
def test_an_mcp_server_that_is_missing_stops_the_run_before_any_model_call(world, model_server, servers):
    world.configure(agent=model_server.settings(mcp=servers))
    assert "MCP server tickets" in world.run(prompt="Go", toolsets="mcp:tickets")[0].error
    assert model_server.requests == []


@pytest.mark.parametrize(("on_lost", "state"), [(None, "lost"), ("rerun", "queued")])
def test_a_lost_outside_agent_is_reported_unless_its_job_says_otherwise(world, on_lost, state):
    world.client.run(world.add("@yearly", prompt="Go", on_lost=on_lost))
    world.store.runs.note_side_effect(world.claim().lease)
    world.tick("16s")
    world.rescue()
    assert world.states() == [state]
