"""Makes an HTTP request, and tells from a failure whether it may have arrived."""

import os
import time
from contextlib import closing, suppress
from functools import cache, lru_cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx2
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_fixed

from matins.delivery.platforms.errors import PermanentError, TransientError, UnknownOutcomeError

_HEADERS = {"user-agent": "Matins", "accept": "*/*", "accept-encoding": "identity"}
_NEVER_LEFT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)

Answer = tuple[int, httpx2.Headers, bytes]

_parsed = lru_cache(maxsize=1024)(httpx2.URL)


@cache
def _client() -> httpx2.Client:
    return httpx2.Client(
        # Connections are dropped before a server's usual idle timeout: a send on one that the server
        # is just closing would have an unknown outcome.
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=1.5),
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
    )


os.register_at_fork(after_in_child=_client.cache_clear)


def exchange(method: str, url: str, timeout: float, most_read: int, options: dict[str, Any]) -> Answer:
    try:
        with suppress(httpx2.ConnectError):
            return _request(method, url, timeout, most_read, options)
        return _again(method, url, timeout, most_read, options)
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
    stop=stop_after_attempt(2),
    wait=wait_fixed(0.1),
    reraise=True,
)
def _again(method: str, url: str, timeout: float, most_read: int, options: dict[str, Any]) -> Answer:
    return _request(method, url, timeout, most_read, options)


def _request(method: str, url: str, timeout: float, most_read: int, options: dict[str, Any]) -> Answer:
    deadline = time.monotonic() + timeout
    # Made here, since the client's own way of merging in its defaults is a sixth of a send.
    request = httpx2.Request(
        method,
        _parsed(url),
        extensions={"timeout": dict.fromkeys(("connect", "read", "write", "pool"), timeout)},
        **options | {"headers": _HEADERS | options.get("headers", {})},
    )
    with closing(_client().send(request, stream=True)) as response:
        body = b""
        with suppress(httpx2.HTTPError):  # the status has come, and it is the platform's word
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > most_read or time.monotonic() > deadline:
                    break
        return response.status_code, response.headers, body
