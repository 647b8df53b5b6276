"""Pings, as Healthchecks' clients send them. The URL is the only credential, and gives no other power."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import PlainTextResponse, Response
from starlette.concurrency import run_in_threadpool

from matins.client.internal import Ping
from matins.core.errors import InputError

router = APIRouter(include_in_schema=False)

_BODY_KEPT = 100_000  # bytes


@router.api_route("/ping/{secret}", methods=["GET", "HEAD", "POST", "PUT"])
@router.api_route("/ping/{secret}/{signal:path}", methods=["GET", "HEAD", "POST", "PUT"])
async def ping(request: Request, secret: str, rid: Annotated[str, Query(max_length=100)] = "") -> Response:
    signal, body = request.path_params.get("signal", "").strip("/"), await _body(request)
    if signal in ("", "start", "fail"):
        heard = Ping("start" if signal == "start" else "fail" if signal else "success", None, rid, body)
    elif signal.isascii() and signal.isdigit() and len(signal) <= 3 and (code := int(signal)) <= 255:
        heard = Ping("fail" if code else "success", code, rid, body)
    elif signal == "log":
        heard = None
    else:
        raise InputError("A ping's URL may end in /start, /fail, or an exit code from /0 to /255.")
    await run_in_threadpool(request.app.state.client.receive_ping, secret, heard)
    return PlainTextResponse("OK", headers={"ping-body-limit": str(_BODY_KEPT)})


async def _body(request: Request) -> str:
    """A log that is too long must not cost its ping. Its end is kept, since that says how the work ended."""
    kept, size = b"", 0
    async for chunk in request.stream():
        kept, size = (kept + chunk)[-_BODY_KEPT:], size + len(chunk)
    return f"[… cut: {size:,} bytes in all …]\n" * (size > _BODY_KEPT) + kept.decode(errors="replace")
