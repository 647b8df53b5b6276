"""`/api/jobs`, as Hermes Agent has it, so that its clients work unchanged."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import JSONResponse, Response, StreamingResponse
from pydantic_core import to_json

from matins.client.pages import PAGE, Page, PageRequest, StoredJob
from matins.core.errors import InputError
from matins.core.model.job import Job
from matins.web.api.common import BRIDGED, DOCUMENTED, Key
from matins.web.caller import Caller, CurrentCaller, open_to
from matins.web.hermes_records import record, schedule_from

_BAD_KEY = {"model": dict[str, dict[str, str]], "description": "The token is missing or wrong."}
router = APIRouter(
    prefix="/api/jobs",
    tags=["Hermes Agent"],
    **DOCUMENTED | {"responses": DOCUMENTED["responses"] | {401: _BAD_KEY}},
)

_FIELDS = ("name", "schedule", "prompt", "deliver", "skills", "skill", "repeat", "paused", "enabled")
_BODY = {
    "requestBody": {
        "content": {
            "application/json": {"schema": {"type": "object", "properties": {name: {} for name in _FIELDS}}}
        }
    }
}


async def _body(request: Request) -> dict[str, Any]:
    """Whatever its content type, as there."""
    try:
        body = json.loads(await request.body())
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise InputError("it should be a JSON object", field="body")
    return body


async def _id(job_id: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{12}|[0-9a-f-]{36}", job_id):  # the second is an id from OpenClaw
        raise InputError("it should be 12 hex digits", field="job_id")
    return job_id


Body = Annotated[dict[str, Any], Depends(_body)]
Id = Annotated[str, Depends(_id)]


@router.get("")
@open_to("read")
def hermes_list(
    caller: CurrentCaller,
    include_disabled: str = "",
    limit: Annotated[int | None, Query(ge=1, le=500, description="Default: all, on one page.")] = None,
    cursor: str | None = None,
) -> Response:
    state: Any = None if include_disabled.lower() in ("true", "1") else "scheduled"
    page = caller.pages.stored_jobs(PageRequest(limit or PAGE, cursor if limit else None), state)
    if limit is None:  # the first page has been read, so a store that is down still gets its status
        return StreamingResponse(_all_from(page, caller, state), media_type="application/json")
    return JSONResponse({"jobs": _records(caller, page.items), "next_cursor": page.cursor})


def _all_from(page: Page[StoredJob], caller: Caller, state: Any) -> Iterator[bytes]:
    """One JSON object, with only a page in memory. If the store fails on the way, the answer breaks off."""
    yield b'{"jobs":['
    comma = b""
    while True:
        if page.items:
            yield comma + to_json(_records(caller, page.items))[1:-1]
            comma = b","
        if not page.cursor:
            break
        page = caller.pages.stored_jobs(PageRequest(PAGE, page.cursor), state)
    yield b"]}"


@router.post("", openapi_extra=BRIDGED | _BODY)
@open_to("schedule")
def hermes_add(caller: CurrentCaller, body: Body, key: Key = None) -> dict[str, Any]:
    for name in ("name", "schedule"):
        if not body.get(name):
            raise InputError("it is required", field=name)
    options, notices = _options(body)
    if not str(options.get("prompt") or "").strip():
        options["prompt"] = "Follow your skills' instructions." if options.get("skills") else body["name"]
        notices.append(f"It has no prompt, so its agent is asked: {options['prompt']}")
    options["skills"] = options.get("skills") or None
    return _reply(caller, caller.add(options, key), notices)


@router.get("/{job_id}")
@open_to("read")
def hermes_get(caller: CurrentCaller, id: Id) -> dict[str, Any]:
    return _reply(caller, caller.client.job(id))


@router.patch("/{job_id}", openapi_extra=_BODY)
@open_to("schedule")
def hermes_edit(caller: CurrentCaller, id: Id, body: Body) -> dict[str, Any]:
    changes, notices = _options(body)
    if not changes:
        raise InputError(f"it has nothing to change. Give one of: {', '.join(_FIELDS)}.", field="body")
    # A client may send back what it read, and that must not restart an interval or need a wider scope.
    [shown] = _records(caller, [caller.client.lookup.stored(id)])
    read, _ = _options({name: shown[name] for name in _FIELDS if name in shown})
    changes = {
        name: value
        for name, value in changes.items()
        if value != read.get(name, ...) or (name == "schedule" and isinstance(body[name], str))
    }
    return _reply(caller, caller.edit(id, changes), notices)


@router.delete("/{job_id}")
@open_to("schedule")
def hermes_remove(caller: CurrentCaller, id: Id) -> dict[str, bool]:
    caller.remove(id)
    return {"ok": True}


@router.post("/{job_id}/pause")
@open_to("schedule")
def hermes_pause(caller: CurrentCaller, id: Id) -> dict[str, Any]:
    return _reply(caller, caller.pause(id))


@router.post("/{job_id}/resume")
@open_to("schedule")
def hermes_resume(caller: CurrentCaller, id: Id) -> dict[str, Any]:
    return _reply(caller, caller.resume(id))


@router.post("/{job_id}/run")
@open_to("schedule")
def hermes_run(caller: CurrentCaller, id: Id, key: Key = None) -> dict[str, Any]:
    caller.run(id, key)
    return _reply(caller, caller.client.job(id))


def _options(body: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    options = {name: body[name] for name in _FIELDS if name in body}
    notices = [
        f"{name[:50]!r} means nothing on this route, and was left out."
        for name in body
        if name not in _FIELDS
    ][:20]
    if isinstance(schedule := options.get("schedule"), dict):  # as a record has it
        options["schedule"] = schedule = (
            schedule.get("display")
            or schedule.get("expr")
            or schedule.get("run_at")
            or f"every {schedule.get('minutes')}m"
        )
    if isinstance(schedule, str):
        options["schedule"], about = schedule_from(schedule.strip())
        notices += about
    if isinstance(options.get("repeat"), dict):
        options["repeat"] = options["repeat"].get("times")
    if "skill" in options:
        options.setdefault("skills", options.pop("skill") or [])
    if "enabled" in options:
        if not isinstance(enabled := options.pop("enabled"), bool):
            raise InputError("it should be true or false", field="enabled")
        options["paused"] = not enabled
    return options, notices


def _reply(caller: Caller, job: Job, notices: list[str] | None = None) -> dict[str, Any]:
    [shown] = _records(caller, [caller.client.lookup.stored(job.id)])
    notices = [*(notices or []), *job.notices]
    return {"job": shown | {"notices": notices}, "notices": notices}


def _records(caller: Caller, jobs: list[StoredJob]) -> list[dict[str, Any]]:
    latest = caller.pages.latest_runs([job.id for job in jobs])
    return [record(job, latest.get(job.id)) for job in jobs]
