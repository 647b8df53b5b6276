"""Sorts a provider's errors by type, status and documented code, and finds when a quota comes back."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from pydantic_ai import exceptions
from pydantic_ai.messages import ModelResponse

from matins.core.model.run import Fault
from matins.core.model.time import HOUR, MINUTE, SECOND, instant, parse_duration
from matins.delivery.platforms.http import dig
from matins.runs.attempt import RunError

_UNREACHABLE = (
    exceptions.ModelConnectionError,
    exceptions.ModelRateLimitError,
    exceptions.ModelRequestTimeout,
    exceptions.ModelServerError,
    exceptions.ModelUnavailableError,
)
# These servers have no code for it, and no status in common.
_NO_TOOLS = re.compile(
    r"not support(ed)? (tool|function)"  # ollama
    r"|\b(tools?|tool[ _]\w+|function calling) .*(not supported|not enabled|requires --)"  # llama.cpp
    r"|--enable-auto-tool-choice"  # vLLM
    r"|no endpoints? .*supports? .*tool",  # OpenRouter
    re.IGNORECASE,
)


def as_failure(errors: Sequence[Exception]) -> RunError:
    """One error for each model that was tried. The one that will pass soonest decides what happens next."""
    sorted_out = [_sorted_out(error) for error in errors]
    fault, wait = min(
        sorted_out, key=lambda each: (("unreachable", "quota", "model").index(each[0]), each[1] or 0)
    )
    lead = {"unreachable": "The provider is unreachable.", "quota": "The provider's quota is used up."}
    return RunError(
        "\n".join([*filter(None, [lead.get(fault)]), *map(_described, errors)]), fault=fault, wait=wait
    )


def why_unfinished(response: ModelResponse, *, streamed: bool) -> str | None:
    """None for a reply that the model ended itself. Else the end of a sentence about that reply."""
    details = response.provider_details or {}
    reasons = {response.finish_reason, details.get("finish_reason")}  # the second as the server wrote it
    if reasons & {"length", "max_tokens", "model_length"}:
        return "was cut off at its limit of tokens. Ask for a shorter one, or raise the server's limit."
    if reasons & {"content_filter", "refusal"}:
        return f"was refused, or stopped by a content filter. {details.get('refusal') or ''}".strip()
    if reasons & {"error", "abort", "insufficient_system_resource"}:
        return "was broken off by an error at its server."
    if response.state == "incomplete" or (streamed and "finish_reason" not in details):
        return "just stopped: its stream ended with no finish reason."
    return None


def wants_streaming(error: exceptions.ModelHTTPError) -> bool:
    """Some servers refuse any call that does not stream, and name that parameter."""
    details = _details(error)
    said = str(dig(details, "message") or dig(details, "detail") or details).lower()
    return error.status_code == 400 and (
        dig(details, "param") == "stream" or "stream" in said.replace("upstream", "")
    )


def takes_no_tools(error: Exception) -> bool:
    refused = getattr(error, "status_code", None) in (400, 404, 422, 500, 501)
    return refused and _NO_TOOLS.search(_message(error)) is not None


def _is_too_large(error: Exception) -> bool:
    """OpenAI's answer to one request that is over a whole minute's tokens has the code of any rate limit."""
    return getattr(error, "status_code", None) == 429 and "request too large" in _message(error).lower()


def _message(error: Exception) -> str:
    return str(dig(_details(error), "message") or _details(error))[:1000]


def _advice(error: Exception) -> str:
    if takes_no_tools(error):
        return "\nIt takes no tools. Give the job --toolset none, or a model or server that does."
    if _is_too_large(error):
        return "\nNo wait would help. Give the agent less to read, or use a model with a higher limit."
    return ""


def _details(error: Exception) -> object:
    body = getattr(error, "body", None)
    body = body[0] if isinstance(body, list) and body else body
    return dig(body, "error") or body


def _described(error: Exception) -> str:
    name = f"The model {getattr(error, 'model_name', '')}"
    if isinstance(error, exceptions.ModelHTTPError):
        return f"{name} answered HTTP {error.status_code}: {_message(error)[:500]}{_advice(error)}"
    return f"{name}{_server(error)}: {getattr(error, 'message', error)}"


def _server(error: Exception) -> str:
    """The SDK's own error knows the request. Only the host is named, since a path can hold a secret."""
    url = getattr(getattr(error.__cause__, "request", None), "url", None)
    return f" at {url.netloc.decode()}" if url else ""


def _sorted_out(error: Exception) -> tuple[Fault, int | None]:
    details, status = _details(error), getattr(error, "status_code", None)
    asked = getattr(error, "retry_after", None)
    wait = int(asked * SECOND) if asked and math.isfinite(asked) else None
    if isinstance(error, exceptions.ModelInvalidResponseError):  # a 200 that holds only an error
        with suppress(ValueError, TypeError):
            details = dig(json.loads(details) if isinstance(details, str) else details, "error") or details
        status = code if isinstance(code := dig(details, "code"), int) else 502
    if takes_no_tools(error) or _is_too_large(error):
        return "model", None
    # Gemini's daily quota looks like a rate limit, and names a wait of seconds.
    if status == 429 and "PerDay" in str(dig(details, "details")):
        return "quota", _until_midnight(ZoneInfo("America/Los_Angeles"))
    # The SDK gets two of OpenRouter's cases the wrong way round.
    if dig(details, "metadata", "limit_source") == "openrouter_in_flight_budget":
        return "unreachable", wait
    if (
        (status == 429 and "free-models-per-day" in str(details))
        or status == 402
        or isinstance(error, exceptions.ModelQuotaExceededError)
        or (status == 429 and (wait or 0) > HOUR)
    ):
        return "quota", wait or max(
            (each for each in _resets(error, details) if each >= MINUTE), default=None
        )
    if isinstance(error, _UNREACHABLE) or status in (408, 429) or (status or 0) >= 500:
        return "unreachable", wait
    return "model", None


def _until_midnight(zone: ZoneInfo) -> int:
    now = datetime.now(zone)
    return instant(datetime.combine(now.date() + timedelta(days=1), time(), zone)) - instant(now)


def _resets(error: Exception, details: object) -> Iterator[int]:
    """The time until each reset that the answer names. One of seconds is a rate window's, and not the quota's."""
    inner = dig(details, "metadata", "headers")
    headers = {**(getattr(error, "headers", None) or {}), **(inner if isinstance(inner, dict) else {})}
    now = instant(datetime.now(UTC))
    # Anthropic's spend limit.
    if regained := re.search(r"regain access on (\S+) at (\d\d:\d\d) UTC", str(details)):
        with suppress(ValueError):
            yield instant(datetime.fromisoformat(f"{regained[1]}T{regained[2]}Z")) - now
    for name, value in ((name.lower(), str(value)) for name, value in headers.items()):
        with suppress(ValueError, TypeError):
            if name == "x-ratelimit-reset":
                yield int(value) - now
            elif name.startswith("x-ratelimit-reset-"):
                yield parse_duration(value)
            elif name.startswith("anthropic-ratelimit-") and name.endswith("-reset"):
                yield instant(datetime.fromisoformat(value)) - now
