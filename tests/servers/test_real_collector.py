"""Traces through Rotel, an OpenTelemetry collector, which decodes them and passes them on: `make test-servers`."""

import socket
import subprocess
import sys

import pytest

from tests.support.collector import CALLER, TRACE, TRACEPARENT, Collector
from tests.support.installing import ROOT, UV
from tests.support.redis_server import free_port
from tests.support.waiting import until

pytestmark = [pytest.mark.servers, pytest.mark.timeout(600)]


def rotel():
    """Neither conda-forge nor Debian has the OpenTelemetry project's own collector, or a Jaeger that takes OTLP."""
    folder = ROOT / ".cache" / "rotel"
    if not (program := folder / "rotel" / "rotel-agent").exists():
        options = ["--quiet", "--python", sys.executable, "--target", folder]
        subprocess.run([UV, "pip", "install", *options, "rotel==0.0.1a15"], check=True)
    return program


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_real_collector_takes_a_whole_trace(stack, receiver, model_server, monkeypatch):
    port = free_port()
    with Collector() as backend:
        stack.spawn(
            *(rotel(), "start", "--otlp-http-endpoint", f"127.0.0.1:{port}"),
            *("--otlp-grpc-endpoint", f"127.0.0.1:{free_port()}"),
            *("--otlp-exporter-endpoint", backend.url, "--otlp-exporter-protocol", "http"),
        )
        until(lambda: is_open(port))
        stack.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{port}"
        stack.configure(agent__model="openai:small", agent__base_url=model_server.url)
        receiver.script = [503]
        stack.up()
        job = stack.client.add("manual", name="gather", command="matins step fetch -- echo figures")
        stack.client.add(after="gather", name="brief", prompt="Sum it up.", deliver=receiver.target)
        monkeypatch.setenv("TRACEPARENT", TRACEPARENT)
        stack.client.run(job)
        backend.wait_for("send", 2)
        backend.wait_for("run", 2)

    names = {span.id: span.name for span in backend.spans} | {CALLER: "caller"}
    assert [(names[span.parent], span.name, span.failed) for span in backend.spans] == [
        ("caller", "run gather", False),
        ("run gather", "step fetch", False),
        ("run gather", "run brief", False),
        ("run brief", "invoke_agent agent", False),
        ("invoke_agent agent", "chat small", False),
        ("run brief", "send webhook", True),
        ("run brief", "send webhook", False),
    ]
    assert {span.trace for span in backend.spans} == {TRACE}
