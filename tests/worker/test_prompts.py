import pytest

from tests.support.http_server import HANG, Response


@pytest.fixture(autouse=True)
def _compatible_server(world, model_server):
    world.configure(
        agent={"model": "openai:small", "base_url": f"{model_server.url}/v1", "api_key": "sk-swordfish"}
    )


def test_a_compatible_server_is_asked_in_chat_completions(world, model_server, receiver):
    run, said = world.run(prompt="Anything new?", name="news", deliver=receiver.target)
    [request] = model_server.requests
    assert (run.state, said.output) == ("ok", "All quiet.")
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", "Bearer sk-swordfish")
    instructions, question = request.json["messages"]
    assert question["content"] == "Anything new?"
    assert all(told in instructions["content"] for told in ("news", "Monday 2027-01-04 00:00", "[SILENT]"))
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
