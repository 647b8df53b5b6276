"""Server-sent events."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from typing import Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from matins.errors import BusyError, MatinsError
from matins.model.run import Output
from matins.roles import lifecycle
from matins.web.api.common import AnyJob
from matins.web.caller import Caller, Who
from matins.web.guard import bearer

router = APIRouter()

_QUIET = 2.0  # seconds between signs of life, and between looks at whether the token still holds
_MOST_LISTENERS = 200
_listeners = CapacityLimiter(_MOST_LISTENERS)  # threads of their own, so that they starve no other route
_STREAM: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}


@router.get("/events", response_class=StreamingResponse, responses=_STREAM)
async def follow_events(who: Who, job: AnyJob = None) -> StreamingResponse:
    """`ready`, then `job`, `run`, `delivery` and `incident` events, each with `id`, `job_id` and `state`."""
    job_id = await run_in_threadpool(who.client._history_id, job)
    if not _listeners.available_tokens:
        raise BusyError(
            f"{_MOST_LISTENERS} clients follow the events already. Close one, or run another `matins web`."
        )

    async def stream() -> AsyncIterator[str]:
        with closing(who.client._backend.store.events.listen(_QUIET)) as events:
            await to_thread.run_sync(next, events, limiter=_listeners)
            yield _event("ready", {})
            while True:
                event = await to_thread.run_sync(next, events, limiter=_listeners)
                wanted = event and job_id in (None, event.job_id)
                yield _event(event.type, event._asdict()) if event and wanted else ""

    return _respond(who, stream())


@router.get("/runs/{run_id}/follow", response_class=StreamingResponse, responses=_STREAM)
async def follow_run(who: Who, run_id: str) -> StreamingResponse:
    """`output` events with what it prints, then `end` with the run."""
    await run_in_threadpool(who.client.get_run, run_id)

    async def stream() -> AsyncIterator[str]:
        seen = Output()
        while True:
            run = await run_in_threadpool(who.client.get_run, run_id)
            said = await run_in_threadpool(who.client.output, run_id)
            new, seen = said.since(seen), said
            yield _event("output", new.model_dump(exclude={"transcript"})) if new else ""
            if run.finished:
                yield _event("end", run.model_dump(mode="json"))
                return
            await asyncio.sleep(0.2)

    return _respond(who, stream())


def _event(name: str, data: object) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"


def _respond(who: Caller, pieces: AsyncIterator[str]) -> StreamingResponse:
    """The stream ends with the store, the token or this process. A client then connects and reads again."""

    async def tended() -> AsyncIterator[str]:
        looked = time.monotonic()
        with suppress(MatinsError):
            async for piece in pieces:
                if time.monotonic() - looked >= _QUIET:
                    if lifecycle.stopping.is_set() or not await run_in_threadpool(
                        who.access.holder, bearer(who.request) or ""
                    ):
                        return
                    looked, piece = time.monotonic(), piece or ":\n\n"
                if piece:
                    yield piece

    return StreamingResponse(tended(), media_type="text/event-stream", headers={"x-accel-buffering": "no"})
