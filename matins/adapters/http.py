"""One HTTP request, and what its failure says about whether it arrived."""

import json
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx2
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from matins.adapters.base import PermanentError, TransientError, UnknownOutcomeError

_MOST_READ = 64 * 1024
_NEVER_LEFT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes

    def __str__(self) -> str:
        said = "".join(
            each if each.isprintable() else " " for each in self.body[:200].decode(errors="replace")
        )
        return f"HTTP {self.status} {said.strip() or httpx2.codes.get_reason_phrase(self.status)}".strip()

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def json(self) -> dict[str, Any]:
        """The body's object, or an empty one."""
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(self.body), dict):
                return value
        return {}

    def retry_after(self) -> float | None:
        """In seconds. The header holds a number or a date."""
        header = self.headers.get("retry-after", "")
        with suppress(ValueError):
            return float(header) if math.isfinite(float(header)) else None
        with suppress(ValueError, TypeError):
            return (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds()
        return None


@cache
def _client() -> httpx2.Client:
    return httpx2.Client(
        # Connections are dropped before a server's usual idle timeout: a send on one that the server
        # is just closing would have an unknown outcome.
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=1.5),
        headers={"user-agent": "Matins", "accept-encoding": "identity"},
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
    )


def request(method: str, url: str, timeout: float, **options: Any) -> Reply:
    """Redirects are not followed. Raises a SendError if no status came back."""
    try:
        return _request(method, url, timeout, options)
    except _NEVER_LEFT as error:
        raise TransientError(f"Could not connect: {error or 'timed out'}") from None
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, httpx2.LocalProtocolError, UnicodeError) as error:
        raise PermanentError(f"The request cannot be made: {error}") from None
    except httpx2.TimeoutException:
        raise UnknownOutcomeError(f"No answer within {timeout:g}s") from None
    except httpx2.HTTPError as error:
        raise UnknownOutcomeError(f"The connection broke before an answer: {error}") from None


# A refused connection has sent nothing, so it alone is safe to repeat within one attempt.
@retry(
    retry=retry_if_exception_type(httpx2.ConnectError),
    stop=stop_after_attempt(3),
    wait=wait_exponential(0.05),
    reraise=True,
)
def _request(method: str, url: str, timeout: float, options: dict[str, Any]) -> Reply:
    deadline = time.monotonic() + timeout
    with _client().stream(method, url, timeout=timeout, **options) as response:
        body = b""
        with suppress(httpx2.HTTPError):  # the status has come, and it is the platform's word
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > _MOST_READ or time.monotonic() > deadline:
                    break
        return Reply(response.status_code, response.headers, body)
