import pytest

from tests.support.http_server import HANG, Response


def test_a_compatible_server_is_asked_in_chat_completions(world, model_server, receiver):
    run, said = world.run(prompt="Anything new?", name="news", deliver=receiver.target)
    [request] = model_server.requests
    assert (run.state, said.output) == ("ok", "All quiet.")
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", "Bearer sk-swordfish")
    instructions, question = request.json["messages"]
    assert question["content"] == "Anything new?"
    assert all(
        told in instructions["content"] for told in (run.job_id, "Monday 2027-01-04 00:00", "[SILENT]")
    )
    world.deliver()
    assert receiver.requests[0].json["data"]["metadata"]["cron"]["response_id"] == "reply-1"


@pytest.mark.parametrize(("provider", "path"), [("openai", "/responses"), ("anthropic", "/v1/messages")])
def test_the_providers_own_apis(world, model_server, monkeypatch, provider, path):
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", model_server.url)
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", f"key-for-{model_server.url}")
    world.configure()
    assert world.run(prompt="Hello", model=f"{provider}:large")[1].output == "All quiet."
    assert model_server.requests[0].path.startswith(path)


def test_the_configured_key_goes_to_no_other_provider(world, model_server):
    assert "ANTHROPIC_API_KEY" in world.run(prompt="Hello", model="anthropic:large")[0].error
    assert model_server.requests == []


def test_a_script_runs_first_and_hands_over_its_output(world, model_server, tmp_path):
    (tmp_path / "a.sh").write_text("echo 42 tickets")
    assert world.run(prompt="Summarise", script=tmp_path / "a.sh")[1].output == "All quiet."
    assert "42 tickets" in model_server.requests[0].json["messages"][-1]["content"]


@pytest.mark.parametrize("reply", ["", " \n"])
def test_an_empty_reply_is_a_failure(world, model_server, reply):
    model_server.reply = reply
    run, _ = world.run(prompt="Hello")
    assert (run.state, "empty" in run.error, len(model_server.requests)) == ("error", True, 1)


def test_a_providers_error_is_the_cause_without_the_key(world, model_server):
    model_server.script = [Response(401, {"error": {"message": "Incorrect API key: sk-swordfish"}})]
    error = world.run(prompt="Hello")[0].error
    assert "401" in error
    assert "Incorrect API key: ***" in error


def test_a_model_that_hangs_is_timed_out(world, model_server):
    model_server.script = [HANG]
    assert world.run(prompt="Hello", timeout="1s")[0].state == "timeout"


def test_no_model_says_how_to_set_one(world):
    world.configure()
    assert "--model" in world.run(prompt="Hello")[0].error


def test_a_run_keeps_its_transcript_tokens_cost_and_ids(world, model_server, receiver):
    world.configure(agent=model_server.settings(prices={"openai:small": [1000, 2000]}))
    model_server.calls = [("save_note", {"name": "a", "text": "b"})]
    run, said = world.run(prompt="Hello", deliver=receiver.target)
    assert (run.model, run.input_tokens, run.output_tokens, run.cost, run.tool_calls) == (
        "openai:small",
        20,
        10,
        0.04,
        1,
    )
    assert [step.role for step in said.transcript] == [
        "instructions",
        "prompt",
        "tool_call",
        "tool_result",
        "reply",
    ]
    world.deliver()
    assert receiver.requests[0].json["data"]["metadata"]["cron"]["session_id"] == run.session_id


def test_each_run_is_a_fresh_session(world, model_server):
    job = world.add(prompt="Hello")
    first, second = world.run(job), world.run(job)
    assert first[0].session_id != second[0].session_id
    assert len(model_server.requests[1].json["messages"]) == 2


@pytest.mark.parametrize("limit", [{"max_turns": 3}, {"max_tokens": 40}])
def test_limits_end_a_run_that_goes_round_in_circles(world, model_server, limit):
    model_server.calls = [("save_note", {"name": "a", "text": "b"})] * 10
    run, said = world.run(prompt="Hello", **limit)
    assert ("reached a limit" in run.error, len(model_server.requests), bool(said.transcript)) == (
        True,
        3,
        True,
    )


@pytest.mark.parametrize(
    ("own", "overall"),
    [({"daily_tokens": 15}, {}), ({"daily_budget": 0.01}, {}), ({}, {"daily_budget": 0.01})],
)
def test_a_spent_budget_calls_no_model_until_the_next_day(world, model_server, own, overall):
    world.configure(agent=model_server.settings(prices={"openai:small": [1000, 0]}, **overall))
    job = world.add("@yearly", prompt="Hello", **own)
    assert world.run(job)[0].state == "ok"
    assert "daily budget" in world.run(job)[0].error
    assert world.run(prompt="Another job")[0].state == ("error" if overall else "ok")
    world.advance("1d")
    assert (world.run(job)[0].state, len(model_server.requests)) == ("ok", 2 if overall else 3)


def test_a_budget_that_cannot_be_kept_is_not_ignored(world, model_server):
    assert "[agent.prices]" in world.run(prompt="Hello", daily_budget=1)[0].error
    assert model_server.requests == []
    assert world.run(prompt="Hello", daily_budget=1, model="openai:gpt-4o")[0].cost > 0


def test_the_watchdog_ends_a_stalled_call_and_allows_a_large_context_longer(world, model_server):
    world.configure(agent=model_server.settings(stall_timeout="400ms"))
    model_server.script = [HANG, HANG]
    small, large = (world.run(prompt="x" * size)[0].error for size in (1, 100_000))
    assert ("stalled for 40" in small, "stalled for 60" in large, "unreachable" in small) == (
        True,
        True,
        True,
    )


def test_calls_stream_only_by_setting_or_when_the_provider_insists(world, model_server):
    world.run(prompt="Hello")
    model_server.script = [Response(400, {"error": {"message": "Must be true", "param": "stream"}})]
    assert world.run(prompt="Hello")[1].output == "All quiet."
    world.configure(agent=model_server.settings(stream=True))
    assert world.run(prompt="Hello")[0].input_tokens == 10
    assert [bool(request.json.get("stream")) for request in model_server.requests] == [
        False,
        False,
        True,
        True,
    ]


def test_reasoning_effort(world, model_server):
    world.run(prompt="Hello", reasoning_effort="high")
    assert model_server.requests[0].json["reasoning_effort"] == "high"
