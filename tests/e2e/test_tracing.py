"""Traces from real processes."""

import time

from tests.support.collector import CALLER, TRACE, TRACEPARENT, Collector
from tests.support.http_server import HANG
from tests.support.waiting import until


def test_one_trace_goes_from_the_command_line_to_the_delivery_and_a_stop_sends_it(stack, receiver):
    with Collector() as collector:
        stack.env |= {
            "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
            "OTEL_EXPORTER_OTLP_HEADERS": "x-team=ops",
            "OTEL_SERVICE_NAME": "cron",
            "OTEL_BSP_SCHEDULE_DELAY": "600000",  # so only the stop sends anything
        }
        roles = stack.start("worker", "deliver")
        command = "matins step fetch -- true; printf %s $TRACEPARENT"
        stack.client.add("manual", name="report", command=command, deliver=receiver.target)
        stack.env["TRACEPARENT"] = TRACEPARENT
        stack.cli("run", "report")
        [seen_by_child] = until(lambda: receiver.contents)
        for role in roles:
            role.terminate()
        assert [role.wait(30) for role in roles] == [0, 0]

    run, step, send = collector.spans
    assert [(span.name, span.trace, span.parent) for span in (run, step, send)] == [
        ("run report", TRACE, CALLER),
        ("step fetch", TRACE, run.id),
        ("send webhook", TRACE, run.id),
    ]
    assert run.ids in seen_by_child
    assert (run.attributes["service.name"], collector.requests[0].headers["x-team"]) == ("cron", "ops")


def test_a_collector_that_hangs_holds_up_neither_runs_nor_a_stop(stack):
    with Collector() as collector:
        collector.script = [HANG] * 10
        stack.env |= {
            "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
            "OTEL_EXPORTER_OTLP_TIMEOUT": "60",
            "OTEL_BSP_SCHEDULE_DELAY": "10",
        }
        [worker] = stack.start("worker")
        job = stack.client.add("manual", command="true")
        stack.client.run(job)
        until(lambda: collector.requests)
        began = time.monotonic()
        assert stack.client.run(job, wait=True).state == "ok"
        worker.terminate()
        assert worker.wait(30) == 0
        assert time.monotonic() - began < 25
