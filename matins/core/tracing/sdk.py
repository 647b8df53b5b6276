"""Spans, through OpenTelemetry's SDK. They hold ids, names and states, and no text that a run has made or been given.

The provider is not made the global one. That is left to the code that runs inline, and it keeps other libraries'
spans, which may quote a URL or an error, out of what Matins sends.
"""

import threading
import time
from contextvars import ContextVar
from hashlib import sha256

from opentelemetry.context import Context, attach
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.trace import NoOpTracer, Span, SpanKind, StatusCode, Tracer, set_span_in_context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from matins.core.distribution import version
from matins.core.model.entry import Entry, Message, Outcome
from matins.core.model.run import FAILED, Result, Run
from matins.core.model.time import instant
from matins.core.model.values import DEFAULT_TENANT
from matins.core.tracing import traceparent
from matins.core.tracing.base import AttemptTrace, Recorder

_FLUSH = 3.0  # seconds that a stop may wait for the collector
_MILLISECOND = 1_000_000  # in nanoseconds

_next_ids: ContextVar[tuple[int, int] | None] = ContextVar("next ids", default=None)


def open_recorder() -> Recorder:
    resource = Resource.create({"service.name": "matins", "service.version": version()})
    provider = TracerProvider(
        resource=resource.merge(OTELResourceDetector().detect()), id_generator=_Ids(), shutdown_on_exit=False
    )
    if isinstance(tracer := provider.get_tracer("matins", version()), NoOpTracer):  # OTEL_SDK_DISABLED
        return Recorder()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    return _Recorder(provider, tracer)


class _Ids(RandomIdGenerator):
    """An attempt's ids are derived from its run, so every process knows them, and the store need not."""

    def generate_trace_id(self) -> int:
        return ids[0] if (ids := _next_ids.get()) else super().generate_trace_id()

    def generate_span_id(self) -> int:
        return ids[1] if (ids := _next_ids.get()) else super().generate_span_id()


class _Recorder(Recorder):
    def __init__(self, provider: TracerProvider, tracer: Tracer) -> None:
        self._provider, self._tracer = provider, tracer

    def begin_attempt(self, run: Run, *, with_steps: bool) -> AttemptTrace:
        return _AttemptTrace(self._provider, self._tracer, self._attempt_span(run), with_steps)

    def in_trace(self, run: Run) -> Run:
        if run.traceparent or run.pinged or not run.attempt:
            return run
        # Started only to learn what the sampler says of it. A span that is not ended is not sent.
        return _under(self._attempt_span(run.model_copy(update={"attempt": 1, "wakes": 0})), run)

    def record_lost(self, run: Run) -> None:
        _end(self._attempt_span(run, run.claimed_at * _MILLISECOND), "matins.run.state", "lost")

    def record_send(self, entry: Entry, message: Message, outcome: Outcome, began: int) -> None:
        attributes = _present(
            {
                "matins.job.id": entry.job_id,
                "matins.job.name": entry.job_name,
                "matins.run.id": entry.run_id,
                "matins.entry.id": entry.id,
                "matins.entry.type": entry.type,
                "matins.entry.platform": message.target.platform,
                "matins.entry.outcome": outcome,
            }
        )
        parent = _context(message.context.get(traceparent.VARIABLE))
        name = f"send {message.target.platform}"
        span = self._tracer.start_span(name, parent, SpanKind.CLIENT, attributes, start_time=began)
        if outcome != "sent":
            span.set_status(StatusCode.ERROR, outcome)
        span.end()

    def close(self) -> None:
        flush = threading.Thread(target=self._provider.shutdown, name="last spans", daemon=True)
        flush.start()
        flush.join(_FLUSH)

    def _attempt_span(self, run: Run, began: int | None = None) -> Span:
        """With no caller, a run's first attempt is the root of its trace, and the parent of the later ones."""
        is_first = (run.attempt, run.wakes) == (1, 0)
        parent = _context((run if is_first else self.in_trace(run)).traceparent)
        attributes = _present(
            {
                "matins.job.id": run.job_id,
                "matins.job.name": run.job_name,
                "matins.tenant": run.tenant or DEFAULT_TENANT,
                "matins.run.id": run.id,
                "matins.run.trigger": run.trigger,
                "matins.run.attempt": run.attempt,
                "matins.run.wakes": run.wakes,
            }
        )
        # With its time, since a key gives the same id again once its first run is no longer kept.
        digest = sha256(f"{run.id} {instant(run.scheduled_for)} {run.attempt} {run.wakes}".encode()).digest()
        token = _next_ids.set((int.from_bytes(digest[:16]), int.from_bytes(digest[16:24])))
        try:
            name = f"run {run.job_name or run.job_id}"
            return self._tracer.start_span(name, parent, SpanKind.CONSUMER, attributes, start_time=began)
        finally:
            _next_ids.reset(token)


class _AttemptTrace(AttemptTrace):
    def __init__(self, provider: TracerProvider, tracer: Tracer, span: Span, with_steps: bool) -> None:
        self.provider, self._tracer, self._span = provider, tracer, span
        self._with_steps = with_steps and span.is_recording()
        self._steps: dict[str, Span] = {}  # those that are under way

    def as_parent(self, run: Run) -> Run:
        return _under(self._span, run)

    def make_current(self) -> None:
        attach(set_span_in_context(self._span))

    def begin_step(self, id: str, name: str, parent: str, attempt: int) -> None:
        if self._with_steps:
            self.end_step(id, "error")  # its own retry follows a failed try
            attributes: dict[str, str | int] = {"matins.step.id": id, "matins.step.attempt": attempt}
            self._steps[id] = self._tracer.start_span(
                f"step {name}", self._inside(parent), attributes=attributes
            )

    def end_step(self, id: str, state: str) -> None:
        if span := self._steps.pop(id, None):
            _end(span, "matins.step.state", state)

    def record_wait(self, name: str, parent: str, state: str, lasted: int) -> None:
        began = time.time_ns() - lasted * _MILLISECOND
        _end(
            self._tracer.start_span(name, self._inside(parent), start_time=began), "matins.step.state", state
        )

    def end(self, result: Result | None, *, handed_back: bool) -> None:
        self._with_steps = False
        for id in list(self._steps):
            self.end_step(id, "interrupted")
        if result and result.exit_code is not None:
            self._span.set_attribute("process.exit.code", result.exit_code)
        if result or handed_back:
            _end(self._span, "matins.run.state", result.state if result else "queued")

    def _inside(self, step_id: str) -> Context:
        return set_span_in_context(self._steps.get(step_id, self._span), Context())


def _under(span: Span, run: Run) -> Run:
    return run.model_copy(update={"traceparent": traceparent.of_span(span.get_span_context())})


def _context(parent: str | None) -> Context:
    return TraceContextTextMapPropagator().extract({"traceparent": parent} if parent else {}, Context())


def _present(attributes: dict[str, str | int | None]) -> dict[str, str | int]:
    return {name: value for name, value in attributes.items() if value not in (None, "")}


def _end(span: Span, attribute: str, state: str) -> None:
    span.set_attribute(attribute, state)
    if state in FAILED:
        span.set_status(StatusCode.ERROR, state)  # not its cause, which may quote the run's output
    span.end()
