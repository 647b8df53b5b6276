"""What a trace holds. tests/e2e/test_tracing.py has the roles as processes."""

import sys

import pytest
from opentelemetry.sdk.trace import TracerProvider
from structlog.testing import capture_logs

from matins.core import tracing
from matins.core.model.run import Result
from tests.support.collector import CALLER, TRACE, TRACEPARENT, Collector

SHOW = 'printf %s "${TRACEPARENT-unset}"'


@pytest.fixture
def collector(monkeypatch):
    with Collector() as server:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", f"{server.url}/v1/traces")
        yield server
        tracing.stop()


@pytest.fixture
def traced(collector):
    """Call it to stop tracing, and get the collector."""
    tracing.start()
    return lambda: tracing.stop() or collector


@pytest.mark.parametrize(
    ("given", "handed_on"),
    [
        (TRACEPARENT, TRACEPARENT),
        (f"01-{TRACE}-{CALLER}-01-more", TRACEPARENT),
        (f"{TRACEPARENT}-more", "unset"),
        (f"ff-{TRACE}-{CALLER}-01", "unset"),
        (f"00-{'0' * 32}-{CALLER}-01", "unset"),
        (f"00-{TRACE}-{'0' * 16}-01", "unset"),
        ("nonsense", "unset"),
    ],
)
def test_with_tracing_off_a_valid_traceparent_reaches_the_child(world, monkeypatch, given, handed_on):
    monkeypatch.setenv("TRACEPARENT", given)
    assert world.run(command=SHOW)[1].output == handed_on


def test_the_applications_current_span_goes_before_the_variable(world, monkeypatch):
    monkeypatch.setenv("TRACEPARENT", TRACEPARENT)
    with TracerProvider().get_tracer("shop").start_as_current_span("checkout") as span:
        output = world.run(command=SHOW)[1].output
    assert f"-{span.get_span_context().span_id:016x}-" in output


def test_a_retry_and_a_call_join_their_callers_trace(world, code, monkeypatch):
    failed, _ = world.run(command="false")
    monkeypatch.setenv("TRACEPARENT", TRACEPARENT)
    runs = [world.client.retry(failed.id), world.client.enqueue("os:getcwd")]
    assert [world.client.get_run(run.id).traceparent for run in runs] == [TRACEPARENT] * 2


def test_a_scheduled_run_has_one_trace_across_attempts_wakes_followers_and_sends(world, code, traced):
    source = """
        def main():
            matins.step("fetch", lambda: "private value")
            matins.step("store", fail_once, "private cause")
            matins.sleep("1h")
            return "private output"
    """
    deliver = "webhook:http://127.0.0.1:9/private-path"
    world.add("in 1m", name="lead", retries=1, deliver=deliver, **code.function(source))
    world.add(None, after="lead", name="follow", command="true")
    for span in ("1m", "1m", "1h"):
        world.tick(span)
        world.work()
    world.attempts("transient")
    world.tick("1h")
    world.attempts("sent")

    collector = traced()
    first, second, woken = collector.named("run lead")
    names = {first.id: "first", second.id: "second", woken.id: "woken", "": None}
    assert sorted((span.name, names[span.parent] or "", span.failed) for span in collector.spans) == [
        ("run follow", "woken", False),
        ("run lead", "", True),
        ("run lead", "first", False),
        ("run lead", "first", False),
        ("send webhook", "woken", False),
        ("send webhook", "woken", True),
        ("sleep", "woken", False),
        ("step fetch", "first", False),
        ("step store", "first", True),
        ("step store", "second", False),
    ]
    assert {span.trace for span in collector.spans} == {first.trace}
    assert [span.attributes["matins.run.state"] for span in (first, second, woken)] == [
        "error",
        "waiting",
        "ok",
    ]
    assert collector.named("sleep")[0].seconds == pytest.approx(3600, abs=5)
    assert b"private" not in b"".join(collector.bodies)


def test_the_beat_records_the_attempt_of_a_worker_that_died(world, traced):
    world.client.run(world.add("manual", command="true", tenant="acme"))
    world.claim()
    world.tick("5m")
    world.rescue()
    world.work()
    lost, again = sorted(traced().spans, key=lambda span: span.attributes["matins.run.attempt"])
    assert (lost.attributes["matins.run.state"], lost.attributes["matins.tenant"]) == ("lost", "acme")
    assert (again.trace, again.parent) == (lost.trace, lost.id)


def test_an_inline_function_sees_the_runs_span_and_its_steps_nest(world, code, traced):
    source = """
        from opentelemetry import trace
        def main():
            matins.step("outer", lambda: matins.step("inner", int))
            return f"{trace.get_current_span().get_span_context().span_id:016x}"
    """
    _, said = world.run(inline=True, **code.function(source))
    run, outer, inner = traced().spans
    assert (said.output.strip(), outer.parent, inner.parent) == (run.id, run.id, outer.id)


def test_a_run_that_an_inline_function_starts_joins_that_runs_trace_and_not_the_workers(world, monkeypatch):
    other, started = world.add("manual"), []

    def start_other(attempt):
        started.append(world.client.run(other))
        return Result("ok")

    for given in (TRACEPARENT, ""):
        monkeypatch.setenv("TRACEPARENT", given)
        world.client.run(world.add("manual", pool="first"))
        monkeypatch.setenv("TRACEPARENT", TRACEPARENT.replace("4b", "00"))
        world.perform(world.claim("runs.first"), start_other)
    assert [world.client.get_run(run.id).traceparent for run in started] == [TRACEPARENT, None]


def test_preloaded_runs_share_a_template_and_each_has_its_own_span(world, code, traced):
    source = "def main(): return f\"{os.getppid()} {os.environ['TRACEPARENT']}\""
    job = world.add(preload=["json"], **code.function(source))
    (template, first), (same, second) = (world.run(job)[1].output.split() for _ in range(2))
    assert template == same
    assert [span.ids for span in traced().spans] == [first[2:-2], second[2:-2]]


def test_model_and_tool_calls_are_spans_once_and_without_content(world, model_server, traced, tmp_path):
    world.configure(agent=model_server.settings())
    (tmp_path / "private.txt").write_text("private contents")
    model_server.calls, model_server.reply = [("read_file", {"path": "private.txt"})], "A private reply."
    model_server.script = [None, 503]
    job = world.add("in 1m", prompt="A private prompt.", toolsets=["files"], workdir=tmp_path)
    for span in ("1m", "1h"):
        world.tick(span)
        world.work()
    assert world.states(job) == ["ok"]

    collector = traced()
    assert [span.failed for span in collector.named("chat")] == [False, True, False]
    assert [span.name for span in collector.named("execute_tool")] == ["execute_tool read_file"]
    assert [span.parent for span in collector.named("invoke_agent")] == [
        span.id for span in collector.named("run")
    ]
    assert not any(word in b"".join(collector.bodies) for word in (b"private", b"swordfish"))


@pytest.mark.parametrize(
    ("name", "value", "flags"),
    [
        ("OTEL_SDK_DISABLED", "true", None),
        ("OTEL_TRACES_EXPORTER", "none", None),
        ("OTEL_TRACES_SAMPLER", "always_off", 0),
    ],
)
def test_the_standard_variables_can_stop_spans(world, collector, monkeypatch, name, value, flags):
    monkeypatch.setenv(name, value)
    tracing.start()
    output = world.run(command=SHOW)[1].output
    tracing.stop()
    assert (collector.spans, None if output == "unset" else int(output[-2:]) & 1) == ([], flags)


def test_a_missing_extra_says_how_to_install_it(collector, monkeypatch):
    monkeypatch.delitem(sys.modules, "matins.core.tracing.sdk", raising=False)
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk.trace", None)
    with capture_logs() as logs:
        tracing.start()
    assert "pip install '.[otel]'" in logs[0]["reason"]
