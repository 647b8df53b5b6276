"""Agents on real processes, and the recipes in examples/."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.http_server import HANG, Response
from tests.support.stack import BIN
from tests.support.waiting import until

RECIPES = Path(__file__).parents[2] / "examples" / "recipes"


@pytest.fixture
def stack(stack, model_server):
    stack.configure(agent__model="openai:small", agent__base_url=model_server.url)
    stack.env["PATH"] = f"{BIN}:{os.environ['PATH']}"
    return stack


def follow(stack, recipe, *arguments):
    subprocess.run([RECIPES / recipe / "add.sh", *arguments], env=stack.env, check=True, capture_output=True)
    stack.start("worker", "deliver")


def test_the_morning_brief(stack, model_server, receiver, tmp_path):
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (
        ["init", "-q"],
        ["commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "Fix the login page"],
    ):
        subprocess.run([*git, *arguments], check=True)
    follow(stack, "morning-brief", tmp_path, receiver.target)
    run = stack.json("run", "morning-brief", "--wait")
    assert all(text in model_server.told for text in ("Fix the login page", "five bullets"))
    assert until(lambda: receiver.contents)[0].endswith("All quiet.")
    assert "Fix the login page" in stack.cli("output", run["id"], "--transcript").stdout
    assert "15 tokens" in stack.cli("runs").stdout


def test_the_page_watch(stack, model_server, receiver):
    pages = ["tea 3", "tea 3", "tea 4"]
    receiver.answer = lambda request: Response(200, pages.pop(0) if request.method == "GET" else "")
    follow(stack, "page-watch", receiver.url, "local")
    assert [stack.client.run("page-watch", wait=True).silent for _ in range(3)] == [False, True, False]
    assert (len(model_server.requests), "+tea 4" in model_server.told) == (2, True)


def test_the_backup_and_its_check(stack, receiver, tmp_path):
    (source := tmp_path / "source").mkdir()
    follow(stack, "backup-check", source, tmp_path, receiver.target)
    stack.cli("run", "backup", "--wait")
    assert "holds no files" in until(lambda: receiver.contents)[0]
    (source / "a").touch()
    stack.cli("run", "backup", "--wait")
    assert stack.finished(stack.client.job("backup-check"), 2)[1].silent


def test_a_one_time_prompt_survives_its_providers_outage(stack, model_server, receiver):
    stack.configure(agent__unreachable_ladder="200ms,200ms")
    model_server.script = [503, 503]
    stack.up()
    [run] = stack.finished(stack.client.add("in 100ms", prompt="Go", deliver=receiver.target))
    assert (run.state, run.attempt) == ("ok", 3)
    until(lambda: receiver.requests)
    assert [entry.type for entry in stack.client.deliveries()] == ["run.finished"]


def test_an_agent_can_be_cancelled_in_mid_call(stack, model_server):
    model_server.script = [HANG]
    stack.start("worker")
    run = stack.client.run(stack.client.add("@yearly", prompt="Go"))
    until(lambda: model_server.requests, 60)
    stack.client.cancel(run)
    assert stack.client.wait(run).state == "cancelled"


def test_a_pool_with_no_worker_is_an_incident_that_can_be_acknowledged(stack, receiver):
    stack.configure(worker__lease="1s")
    stack.start("beat", "deliver")
    stack.cli("add", "in 1s", "--command", "true", "--pool", "gpu", "--deliver", receiver.target)
    assert "matins worker --pool gpu" in until(lambda: receiver.contents)[0]
    [incident] = stack.json("incidents")
    assert "acknowledged" in stack.cli("incidents", "--ack", incident["id"]).stdout


def test_a_worker_that_runs_only_scripts_never_imports_the_agent_libraries(stack, tmp_path):
    (tmp_path / "look.py").write_text(
        "import sys\ndef look(): return sorted({n.split('.')[0] for n in sys.modules})"
    )
    stack.start("worker")
    stack.client.run(stack.client.add("@yearly", script=tmp_path / "look.py"), wait=True)
    run = stack.client.run(
        stack.client.add("@yearly", call="look:look", inline=True, workdir=tmp_path), wait=True
    )
    loaded = stack.client.output(run).output
    assert '"celery"' in loaded
    assert not any(f'"{name}"' in loaded for name in ("pydantic_ai", "openai", "anthropic", "mcp"))
