"""What every request passes first. A route is closed unless it is named here as open."""

import re
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from matins.client.access import Access
from matins.core import run_context
from matins.core.actor import acting_as
from matins.core.errors import MatinsError
from matins.core.model.base import quoted
from matins.core.model.token import Token
from matins.core.settings.web import Web
from matins.core.tracing import traceparent

MAX_BODY = 1 << 20
_FORM = "application/x-www-form-urlencoded"
_MAX_PING = 100 << 20  # of which only the end is kept

# A trigger, a ping and the link of a question or a file have secrets of their own, which their routes check.
_OPEN = re.compile(
    r"/healthz|/readyz|/login|/static/[\w.-]+|/api/v1/jobs/[^/]+/trigger|/ping/.*|/answer/[^/]*|/files/.*"
)
_FOR_PROGRAMS = re.compile(r"/(api/.*|ping/.*|metrics|mcp|openapi\.json|healthz|readyz)", re.DOTALL)
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


def is_for_programs(request: Request) -> bool:
    return _FOR_PROGRAMS.fullmatch(request.scope["path"]) is not None


def cookie_name(request: Request) -> str:
    """A cookie is shared by all of a host's ports, so two installations on one machine need two names."""
    return f"matins_{request.scope['server'][1]}"


def bearer(request: Request) -> str | None:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


class Guard:
    def __init__(
        self, app: ASGIApp, access: Access, settings: Web, refusal: Callable[[Request, Exception], Response]
    ) -> None:
        self._app, self._access, self._refusal = app, access, refusal
        self._site = urlsplit(settings.url or "")
        names = ["localhost", settings.host, self._site.hostname or "localhost", *settings.allowed_hosts]
        self._names = {_host_name(name) for name in names} - {""}
        self._loopback_only = settings.host == "localhost" or _is_address(settings.host, loopback=True)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_secured(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        scope["app"] = self._app  # an error page needs it, and the app itself has yet to set it
        request, limit = Request(scope), _MAX_PING if scope["path"].startswith("/ping/") else MAX_BODY
        try:
            self._check_host(request.headers)
            _check_size(int(request.headers.get("content-length") or 0), limit)
            self._check_site(request)
            if not _OPEN.fullmatch(scope["path"]):
                request.state.token = await run_in_threadpool(self._token, request)
        except (HTTPException, MatinsError) as error:
            if getattr(error, "status_code", None) == 401:
                await _keep_form(request, _bounded(receive, limit))
            await self._refusal(request, error)(scope, receive, send_secured)
            return
        token = getattr(request.state, "token", None)
        via = "api" if is_for_programs(request) else "dashboard"
        trace = run_context.extended({traceparent.VARIABLE: request.headers.get("traceparent", "")})
        with trace, acting_as(f"token {token.name}", via) if token else acting_as("link", "link"):
            await self._app(scope, _bounded(receive, limit), send_secured)

    def _check_host(self, headers: Headers) -> None:
        """A page elsewhere can point a name of its own at us, and so get past the browser's same-origin rule."""
        name = _host_name(headers.get("host", ""))
        if name not in self._names and not _is_address(name, loopback=self._loopback_only):
            raise HTTPException(
                400, f"Host: {quoted(name)} is not ours. Add it to allowed_hosts under [web]."
            )

    def _check_site(self, request: Request) -> None:
        # No cookie counts at a question's link, and ntfy's web app posts to it from another site.
        if request.method in ("GET", "HEAD") or request.scope["path"].startswith("/answer/"):
            return
        site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
        if site:
            ours = site in ("same-origin", "none")
        elif origin:
            ours = origin.partition("://")[2] in (request.headers["host"], self._site.netloc or None)
        else:  # no browser sent it, so it has no business with a browser's cookie
            ours = (
                is_for_programs(request)
                or bearer(request) is not None
                or cookie_name(request) not in request.cookies
            )
        if not ours:
            raise HTTPException(403, "That request came from another site, so nothing was changed.")

    def _token(self, request: Request) -> Token:
        secret, session = bearer(request), request.cookies.get(cookie_name(request))
        token = None
        if secret is not None:
            token = self._access.token_for(secret)
        elif session and not is_for_programs(request):
            token = self._access.signed_in(session)
        if token is None:
            raise HTTPException(
                401,
                "Send a valid token, as Authorization: Bearer TOKEN. `matins token create NAME` makes one.",
            )
        return token


async def _keep_form(request: Request, receive: Receive) -> None:
    """The sign-in page carries what was typed, so that the end of a session loses none of it."""
    if request.headers.get("content-type") == _FORM and not is_for_programs(request):
        with suppress(HTTPException, ClientDisconnect):
            request.state.unsent_form = (await Request(request.scope, receive).body()).decode(
                errors="replace"
            )


def _bounded(receive: Receive, limit: int) -> Receive:
    """For a body that does not state its length."""
    size = 0

    async def receive_bounded() -> Message:
        nonlocal size
        message = await receive()
        _check_size(size := size + len(message.get("body", b"")), limit)
        return message

    return receive_bounded


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise HTTPException(
            413, f"The body is larger than the limit of {limit >> 20} MiB.", {"connection": "close"}
        )


def _host_name(host: str) -> str:
    match = re.fullmatch(r"\[([^\]]*)\](?::\d*)?|([^:]*)(?::\d*)?", host.strip().lower())
    return (match[1] or match[2] or "").removesuffix(".") if match else host


def _is_address(name: str, *, loopback: bool) -> bool:
    with suppress(ValueError):
        return ip_address(name).is_loopback or not loopback
    return False
