"""An OTLP/HTTP receiver that decodes what it is sent."""

import gzip
from dataclasses import dataclass

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.http_server import LoopbackServer
from tests.support.waiting import until

TRACE, CALLER = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
TRACEPARENT = f"00-{TRACE}-{CALLER}-01"


@dataclass
class Span:
    name: str
    trace: str
    id: str
    parent: str
    failed: bool
    seconds: float
    attributes: dict

    @property
    def ids(self):
        """As they stand in a traceparent."""
        return f"-{self.trace}-{self.id}-"


class Collector(LoopbackServer):
    @property
    def bodies(self):
        return [
            gzip.decompress(each.body) if each.headers.get("content-encoding") == "gzip" else each.body
            for each in list(self.requests)
        ]

    @property
    def spans(self):
        """In the order in which they began. Each has its process's attributes too."""
        found = [
            (span, process.resource)
            for body in self.bodies
            for process in ExportTraceServiceRequest.FromString(body).resource_spans
            for scope in process.scope_spans
            for span in scope.spans
        ]
        return [_span(*each) for each in sorted(found, key=lambda each: each[0].start_time_unix_nano)]

    def named(self, start):
        return [span for span in self.spans if span.name.startswith(start)]

    def wait_for(self, start, count=1):
        return until(lambda: len(found := self.named(start)) >= count and found, 60)


def _span(span, resource):
    attributes = {
        each.key: getattr(each.value, each.value.WhichOneof("value"))
        for each in [*resource.attributes, *span.attributes]
    }
    ids = (span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex())
    seconds = (span.end_time_unix_nano - span.start_time_unix_nano) / 1e9
    return Span(span.name, *ids, span.status.code == span.status.STATUS_CODE_ERROR, seconds, attributes)
