"""The real SDKs, against a server that gives the documented errors."""

import time

import pytest

from matins.core.model.time import HOUR, MINUTE, instant
from tests.support.http_server import DROP, Response
from tests.support.model_server import ModelServer


def error(status, headers=None, **details):
    return Response(status, {"type": "error", "error": {"message": "No", **details}}, headers or {})


def in_two_hours():
    return int(time.time() * 1000) + 2 * HOUR


PER_DAY = [{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}, {"retryDelay": "37s"}]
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
    ("openai", error(429, details=PER_DAY), "quota", 60),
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
