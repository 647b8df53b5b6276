"""The W3C `traceparent` of whoever asks for a run. It is handed on even while tracing is off."""

import os
import re
import sys
from typing import Any

from matins.core import run_context

VARIABLE = "TRACEPARENT"

# A later version may have more fields. An id of all zeros is no id.
_FORMAT = re.compile(
    r"(?!ff|00.{53}-)[0-9a-f]{2}-((?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2})(?:-.*)?"
)


def of_caller() -> str | None:
    """The application's current span; or else the request's header, the run's span, or the variable."""
    current_span = getattr(sys.modules.get("opentelemetry.trace"), "get_current_span", None)
    if current_span and (context := current_span().get_span_context()).is_valid:
        return of_span(context)
    own = run_context.own()
    # The environment of a worker says who started the worker, and nothing of the run in hand.
    variables = own if VARIABLE in own or "MATINS_RUN_ID" in own else os.environ
    match = _FORMAT.fullmatch(variables.get(VARIABLE, "").strip())
    return f"00-{match[1]}" if match else None


def of_span(context: Any) -> str:
    return f"00-{context.trace_id:032x}-{context.span_id:016x}-{context.trace_flags:02x}"
