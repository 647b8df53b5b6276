"""Agents on real processes."""

import pytest

from tests.support.http_server import HANG
from tests.support.waiting import until


@pytest.fixture
def stack(stack, model_server):
    stack.configure(agent__model="openai:small", agent__base_url=model_server.url)
    return stack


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
    (tmp_path / "look.py").write_text("import sys\ndef look(): return sorted(sys.modules)")
    stack.start("worker")
    stack.client.run(stack.client.add("@yearly", script=tmp_path / "look.py"), wait=True)
    run = stack.client.run(
        stack.client.add("@yearly", call="look:look", inline=True, workdir=tmp_path), wait=True
    )
    loaded = stack.client.output(run).output
    assert '"celery"' in loaded
    assert not any(f'"{name}"' in loaded for name in ("pydantic_ai", "openai", "anthropic", "mcp"))
    assert '"opentelemetry.sdk.trace"' not in loaded  # redis-py loads other parts, if they are installed
