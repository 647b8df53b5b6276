"""Server-sent events."""

import json
import time
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from typing import Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from matins.core import lifecycle
from matins.core.errors import BusyError, MatinsError
from matins.web.api.common import AnyJob
from matins.web.api.waiting import in_threads
from matins.web.caller import Caller, CurrentCaller, open_to
from matins.web.guard import bearer

router = APIRouter()

_QUIET = 2.0  # seconds between signs of life, and between looks at whether the token still holds
_MOST_LISTENERS = 200
_listeners = CapacityLimiter(_MOST_LISTENERS)  # threads of their own, so that they starve no other route
_STREAM: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}


@router.get("/events", response_class=StreamingResponse, responses=_STREAM)
@open_to("read")
async def follow_events(caller: CurrentCaller, job: AnyJob = None) -> StreamingResponse:
    """`ready`, then `job`, `run`, `delivery` and `incident` events, each with `id`, `job_id` and `state`."""
    job_id = await run_in_threadpool(caller.client.history_id, job)
    if not _listeners.available_tokens:
        raise BusyError(
            f"{_MOST_LISTENERS} clients follow the events already. Close one, or run another `matins web`."
        )

    async def stream() -> AsyncIterator[str]:
        with closing(caller.client.monitor.events(_QUIET)) as events:
            await to_thread.run_sync(next, events, limiter=_listeners)
            yield _event("ready", {})
            while True:
                event = await to_thread.run_sync(next, events, limiter=_listeners)
                wanted = event and job_id in (None, event.job_id)
                yield _event(event.type, event._asdict()) if event and wanted else ""

    return _respond(caller, stream())


@router.get("/runs/{run_id}/follow", response_class=StreamingResponse, responses=_STREAM)
@open_to("read")
async def follow_run(caller: CurrentCaller, run_id: str) -> StreamingResponse:
    """`output` events with what it prints, then `end` with the run."""
    await run_in_threadpool(caller.client.get_run, run_id)

    async def stream() -> AsyncIterator[str]:
        async for run, new in in_threads(caller.client.watch_output(run_id)):
            yield _event("output", new.model_dump(exclude={"transcript"})) if new else ""
            if run.finished:
                yield _event("end", run.model_dump(mode="json"))

    return _respond(caller, stream())


def _event(name: str, data: object) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"


def _respond(caller: Caller, pieces: AsyncIterator[str]) -> StreamingResponse:
    """The stream ends with the store, the token or this process. A client then connects and reads again."""

    async def tended() -> AsyncIterator[str]:
        looked = time.monotonic()
        with suppress(MatinsError):
            async for piece in pieces:
                if time.monotonic() - looked >= _QUIET:
                    if lifecycle.stopping.is_set() or not await run_in_threadpool(
                        caller.access.token_for, bearer(caller.request) or ""
                    ):
                        return
                    looked, piece = time.monotonic(), piece or ":\n\n"
                if piece:
                    yield piece

    return StreamingResponse(tended(), media_type="text/event-stream", headers={"x-accel-buffering": "no"})
