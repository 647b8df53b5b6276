"""An agent goes on where it was cut off."""

from threading import Thread

import pytest

from tests.support.http_server import Response
from tests.support.waiting import until

DOWN = Response(503, {"error": {"message": "down"}})


def shell(*commands):
    return [("shell", {"command": each}) for each in commands]


def fail_in_turn(model_server, turn, failure=DOWN):
    answer = model_server.answer
    model_server.answer = lambda request: failure if len(model_server.requests) == turn else answer(request)


def scheduled(world, code, **options):
    job = world.add("in 1m", prompt="Go", toolsets=["shell"], workdir=code.folder, **options)
    world.tick("1m")
    world.work()
    return world.client.runs(job.id)[0]


def test_an_outage_in_mid_conversation_takes_the_ladder_and_repeats_nothing(world, model_server, code):
    model_server.calls = shell("echo 1 >> done", "echo 2 >> done; echo two")
    fail_in_turn(model_server, 3)
    run = scheduled(world, code)
    world.client.edit(run.job_id, prompt="Something else")
    run, said = world.go_on(run, "5m")
    assert (run.state, code.done, len(model_server.requests)) == ("ok", ["1", "2"], 4)
    assert model_server.requests[2].json["messages"][1:] == model_server.requests[3].json["messages"][1:]
    assert (run.input_tokens, run.tool_calls, run.model) == (30, 2, "openai:small")
    roles = [item.role for item in said.transcript]
    assert roles == ["instructions", "prompt", *["tool_call", "tool_result"] * 2, "reply"]
    assert [step[0] for step in world.steps(run)] == ["model", "shell", "model#2", "shell#2", "model#3"]


def test_a_toolset_that_is_withdrawn_is_not_used_again(world, model_server, code):
    model_server.calls = shell("echo 1 >> done", "echo 2 >> done")
    fail_in_turn(model_server, 2)
    run = scheduled(world, code)
    world.client.edit(run.job_id, toolsets=["notes"])
    assert (world.go_on(run, "5m")[0].state, code.done, model_server.tools) == ("ok", ["1"], {"save_note"})


def test_its_script_is_not_run_again(world, model_server, code):
    (code.folder / "gate.sh").write_text("test -e done || echo 42 tickets; echo gate >> done")
    fail_in_turn(model_server, 1)
    run = scheduled(world, code, script=code.folder / "gate.sh")
    assert (world.go_on(run, "5m")[1].output, code.done) == ("All quiet.", ["gate"])
    assert "42 tickets" in model_server.told


@pytest.mark.parametrize(
    ("reply", "options"), [("[FAILED] no", {}), ("", {}), ("Hm", {"check": "grep -q quiet"})]
)
def test_a_reply_that_failed_the_run_is_asked_for_again(world, model_server, code, reply, options):
    model_server.calls, model_server.reply = shell("echo 1 >> done"), reply
    run = scheduled(world, code, retries=1, **options)
    model_server.reply = "All quiet."
    assert (world.go_on(run, "5s")[1].output, code.done) == ("All quiet.", ["1"])


def test_a_tool_call_that_was_cut_off_is_told_as_unknown(world, model_server, code):
    model_server.calls = shell("echo 1 >> done; sleep 60")
    world.add("in 1m", prompt="Go", toolsets=["shell"], workdir=code.folder, retries=1)
    world.tick("1m")
    attempt = world.claim()
    Thread(target=lambda: until(lambda: code.done, 100) and attempt.stop("timeout"), daemon=True).start()
    world.perform(attempt, world.worker._actions["prompt"])
    run = attempt.run
    assert (world.go_on(run, "5s")[0].state, code.done) == ("ok", ["1"])
    assert "outcome is unknown" in model_server.tool_results[0]


def test_a_retry_goes_on_past_a_limit_that_was_raised(world, model_server, code):
    model_server.calls = shell("echo 1 >> done", "echo 2 >> done")
    run = scheduled(world, code, max_turns=2)
    world.client.edit(run.job_id, max_turns=3)
    again, _ = world.go_on(world.client.retry(run.id), "0s")
    assert (again.state, again.input_tokens, code.done) == ("ok", 10, ["1", "2"])


OWN_AGENT = """
from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from matins.pydantic_ai import MatinsDurability

def model(messages, info):
    did("model")
    if len(messages) == 1:
        return ModelResponse([ToolCallPart("look", {"at": messages[0].parts[0].content[0]})])
    return ModelResponse([TextPart(messages[-1].parts[0].content)])

agent = Agent(FunctionModel(model), capabilities=[MatinsDurability()])

@agent.tool_plain
def look(at: str) -> str:
    matins.sleep("1h")
    return did(at)

async def main():
    return [(await agent.run(f"{each} at {time.time()}")).output for each in "ab"]
"""


@pytest.mark.parametrize("inline", [False, True])
def test_a_users_own_agent(world, code, inline):
    run, _ = world.run(schedule="manual", inline=inline, **code.function(OWN_AGENT))
    world.go_on(run, "1h")
    assert world.go_on(run, "1h")[1].output == '["a", "b"]'
    assert code.done == ["model", "a", "model", "model", "b", "model"]
