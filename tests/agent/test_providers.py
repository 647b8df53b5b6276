"""The real SDKs, against a server that gives the documented errors."""

import json
import time

import pytest
import time_machine

from matins.core.model.time import HOUR, MINUTE, instant
from tests.support.http_server import DROP, Response
from tests.support.model_server import ModelServer
from tests.support.world import at


def error(status, headers=None, **details):
    return Response(status, {"type": "error", "error": {"message": "No", **details}}, headers or {})


def in_two_hours():
    return int(time.time() * 1000) + 2 * HOUR


PER_DAY = [{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}, {"retryDelay": "37s"}]
TOO_LARGE = "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 30601."
TOO_SOON = "Rate limit reached for gpt-4o on tokens per min (TPM): Limit 30000, Used 29000, Requested 1601."
NO_TOOLS = {
    "ollama": error(400, message="small does not support tools"),
    "llama.cpp": error(500, message="tools param requires --jinja flag"),
    "OpenRouter": error(404, message="No endpoints found that support tool use."),
    "vLLM": Response(
        400,
        {"message": '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'},
    ),
}
CASES = [
    ("openai", error(429, code="rate_limit_exceeded"), "unreachable", 5),
    ("openai", error(429, {"retry-after": 600}), "unreachable", 10),
    ("openai", error(503, code="server_is_overloaded"), "unreachable", 5),
    ("openai", error(500), "unreachable", 5),
    ("openai", DROP, "unreachable", 5),
    ("openai", error(200, code=502), "unreachable", 5),
    ("openai", error(402, metadata={"limit_source": "openrouter_in_flight_budget"}), "unreachable", 5),
    ("openai", error(429, type="insufficient_quota", code="insufficient_quota"), "quota", 60),
    ("openai", error(429, {"x-ratelimit-reset-tokens": "6m0s"}, type="insufficient_quota"), "quota", 6),
    ("openai", error(429, {"x-ratelimit-reset-requests": "1s"}, type="insufficient_quota"), "quota", 60),
    ("openai", error(503, {"retry-after": 2_592_000}), "unreachable", None),
    ("openai", error(402), "quota", 60),
    ("openai", error(429, message=TOO_LARGE, type="tokens", code="rate_limit_exceeded"), "model", None),
    ("openai", error(429, message=TOO_SOON, type="tokens", code="rate_limit_exceeded"), "unreachable", 5),
    ("openai", error(401, code="invalid_api_key"), "model", None),
    ("openai", error(400, message="You are 429 tokens over the quota"), "model", None),
    ("anthropic", error(529, type="overloaded_error"), "unreachable", 5),
    ("anthropic", error(429, {"retry-after": 20}, type="rate_limit_error"), "unreachable", 5),
    (
        "anthropic",
        error(400, type="invalid_request_error", message="Your credit balance is too low"),
        "quota",
        60,
    ),
    (
        "anthropic",
        error(429, type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}),
        "quota",
        60,
    ),
    ("anthropic", error(401, type="authentication_error"), "model", None),
]


def fail_with(world, model_server, response, provider="openai"):
    world.configure(agent=model_server.settings(model=f"{provider}:small"))
    model_server.script = [response]
    world.add("in 1m", prompt="Hello")
    world.tick("1m")
    world.work()
    return world.client.runs()[0]


@pytest.mark.parametrize(("provider", "response", "fault", "minutes"), CASES)
def test_each_error_has_its_kind_and_its_retry(world, model_server, provider, response, fault, minutes):
    run = fail_with(world, model_server, response, provider)
    assert (run.fault, run.retry_at and (instant(run.retry_at) - world.now) // MINUTE) == (fault, minutes)
    assert len(model_server.requests) == 1


def test_openrouters_daily_cap_holds_until_its_reset(world, model_server):
    metadata = {"headers": {"X-RateLimit-Reset": str(in_two_hours())}}
    run = fail_with(
        world, model_server, error(429, message="Rate limit exceeded: free-models-per-day", metadata=metadata)
    )
    assert (run.fault, round((instant(run.retry_at) - world.now) / HOUR)) == ("quota", 2)


@pytest.mark.parametrize(
    ("now", "hours"),
    [
        ("2027-01-04T07:00Z", 1),
        ("2027-07-04T09:00Z", 22),
        ("2027-03-14T09:00Z", 22),
        ("2027-11-07T08:00Z", 24),
    ],
)
def test_geminis_daily_quota_holds_until_midnight_pacific_time(world, model_server, now, hours):
    with time_machine.travel(at(now) / 1000, tick=False):
        run = fail_with(world, model_server, error(429, {"retry-after": 37}, details=PER_DAY))
    assert (run.fault, instant(run.retry_at) - world.now) == ("quota", hours * HOUR)


@pytest.mark.parametrize("server", NO_TOOLS)
def test_a_model_that_takes_no_tools_does_without_the_default_ones(world, model_server, server):
    model_server.script = [NO_TOOLS[server]]
    run, said = world.run(prompt="Hello")
    assert (run.state, model_server.tools, "takes no tools" in said.stderr) == ("ok", set(), True)


@pytest.mark.parametrize("server", NO_TOOLS)
def test_a_job_that_names_tools_for_such_a_model_is_not_retried(world, model_server, server):
    model_server.script = [NO_TOOLS[server]]
    world.add("in 1m", prompt="Hello", toolsets="web")
    world.tick("1m")
    world.work()
    [run] = world.client.runs()
    assert (run.state, "--toolset none" in run.error) == ("error", True)


def anthropic_stream(server, pause, beats, beat):
    def event(type, **fields):
        return f"event: {type}\ndata: {json.dumps({'type': type, **fields})}\n\n"

    def events():
        usage = {"input_tokens": 10, "output_tokens": 1}
        message = {
            "id": "m",
            "type": "message",
            "role": "assistant",
            "model": "m",
            "content": [],
            "usage": usage,
        }
        yield event("message_start", message=message)
        yield event("content_block_start", index=0, content_block={"type": "text", "text": "Done"})
        for _ in range(beats):
            server.released.wait(pause)
            yield event(beat, index=0, delta={"type": "text_delta", "text": "."})
        yield event("content_block_stop", index=0)
        yield event("message_delta", delta={"stop_reason": "end_turn"}, usage=usage)
        yield event("message_stop")

    return Response(200, events(), {"content-type": "text/event-stream"})


@pytest.mark.slow
@pytest.mark.parametrize(("stream", "beat"), [(False, "content_block_delta"), (True, "ping")])
def test_a_call_to_anthropic_stalls_only_when_nothing_comes(world, model_server, stream, beat):
    world.configure(
        agent=model_server.settings(model="anthropic:claude-sonnet-5-5", stall_timeout="1s", stream=stream)
    )
    model_server.script = [anthropic_stream(model_server, *pace, beat) for pace in ((0.05, 40), (60, 1))]
    steady, silent = (world.run(prompt="Hello")[0] for _ in range(2))
    assert (steady.state, silent.fault, "stalled for 1" in silent.error) == ("ok", "unreachable", True)
    assert [request.json["stream"] for request in model_server.requests] == [True, True]


@pytest.mark.parametrize(
    ("sentences", "counted", "warned"),
    [(2000, 4096, True), (2000, 3000, True), (450, 4096, True), (450, 4700, False), (2000, 10, False)],
)
def test_a_token_count_that_gives_away_a_cut_prompt_is_warned_of(
    world, model_server, receiver, sentences, counted, warned
):
    model_server.prompt_tokens = counted
    run, said = world.run(
        prompt="Yesterday's backup finished without errors. " * sentences, deliver=receiver.target
    )
    assert (run.state, said.output) == ("ok", "All quiet.")
    assert ["OLLAMA_CONTEXT_LENGTH" in text for text in (said.stderr, *world.attempts("sent"))] == [
        warned
    ] * 2


def test_the_fallback_chain_serves_during_a_run_and_before_it(world, model_server):
    world.configure(agent=model_server.settings(fallback=["anthropic:no-key", "openai:spare"]))
    model_server.script = [503]
    assert world.run(prompt="Hello")[0].model == "openai:spare"
    assert [request.json["model"] for request in model_server.requests] == ["small", "spare"]


def test_an_unreachable_server_is_named_and_no_fallback_is_offered_where_there_is_none(world, down_receiver):
    server = down_receiver.target.split("/")[2]
    job = world.add(
        prompt="Hello", model="openai:own", base_url=f"http://{server}/v1", deliver=down_receiver.target
    )
    assert f"own at {server}:" in world.run(job)[0].error
    assert "--unpin" not in world.attempts("sent")[0]


@pytest.mark.parametrize(
    "pin", [{"model": "openai:own"}, {"model": "own"}, {"provider": "openai"}, {"model": "anthropic:x"}]
)
def test_a_pinned_job_never_falls_back_and_its_notice_says_so(world, model_server, pin):
    world.configure(agent=model_server.settings(fallback=["openai:spare"]))
    model_server.script = [503]
    job = world.add(prompt="Hello", deliver="webhook:http://127.0.0.1:9", **pin)
    assert world.run(job)[0].state == "error"
    assert "spare" not in [request.json["model"] for request in model_server.requests]
    assert f"matins edit {job.id} --unpin" in world.attempts("sent")[0]
    assert world.run(world.client.edit(job, unpin=True))[0].state == "ok"


@pytest.mark.parametrize("model", ["openai:own", "anthropic:own"])
def test_no_global_key_goes_to_a_jobs_own_server(world, monkeypatch, model):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "swordfish")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS", "OPENAI_ORG_ID"):
        monkeypatch.setenv(name, "x-gateway-key: swordfish")
    monkeypatch.setenv("OWN_KEY", "its-own-key")
    with ModelServer() as own:
        assert world.run(prompt="Hello", model=model, base_url=own.url)[0].state == "ok"
        world.run(prompt="Hello", model=model, base_url=own.url, api_key_env="OWN_KEY")
    assert "swordfish" not in str(own.requests)
    assert "its-own-key" in str(own.requests[1].headers)
