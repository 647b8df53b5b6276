"""Runs and their output."""

import asyncio
import time
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from matins.model.base import Model
from matins.model.entry import Entry
from matins.model.run import Output, Run, RunState, Trigger
from matins.roles import lifecycle
from matins.web.api.common import AnyJob, Key, Paged
from matins.web.caller import Who
from matins.web.guard import bearer

router = APIRouter()


class Range(Model):
    """Both ends are included. A time with no offset is in the job's zone."""

    model_config = ConfigDict(extra="forbid", defer_build=False)

    start: str = Field(alias="from", max_length=100)
    end: str = Field(alias="to", max_length=100)


@router.post("/jobs/{job}/run", status_code=202)
def run_job(who: Who, job: str, key: Key = None) -> Run:
    """Now, even if it is paused. Its schedule stays as it is."""
    return who.client._request(who.client._stored(job), "manual", who.key(key))


@router.post("/jobs/{job}/backfill", status_code=202)
def backfill_job(who: Who, job: str, body: Range) -> list[Run]:
    who.require_admin()
    return who.client.backfill(job, body.start, body.end)


@router.post("/jobs/{job_id}/trigger", status_code=202)
async def trigger_job(
    request: Request,
    job_id: str,
    key: Key = None,
    secret: Annotated[str, Query(description="For a sender that cannot set a header.")] = "",
) -> dict[str, str]:
    """Fire a job from an outside event, with the job's own secret as the token. The body is handed to it as data."""
    access = request.app.state.access
    if not await run_in_threadpool(access.may_trigger, job_id, bearer(request) or secret):
        raise HTTPException(401, "Send this job's id and its trigger secret. `matins trigger JOB` makes one.")
    payload = (await request.body()).decode(errors="replace")
    run = await run_in_threadpool(access.trigger, job_id, payload, key)
    return {"id": run.id, "job_id": run.job_id, "state": run.state}  # the sender may not read the run's error


@router.get("/runs")
def list_runs(
    who: Who, paging: Paged, job: AnyJob = None, state: RunState | None = None, trigger: Trigger | None = None
) -> list[Run]:
    """Newest first."""
    return paging.items(who.pages.runs(paging.window, job, state, trigger))


@router.get("/runs/{run_id}")
async def get_run(
    who: Who,
    run_id: str,
    wait: Annotated[float, Query(ge=0, le=60, description="Seconds to wait for its end.")] = 0,
) -> Run:
    deadline = time.monotonic() + wait
    while True:
        run = await run_in_threadpool(who.client.get_run, run_id)
        if run.finished or time.monotonic() >= deadline or lifecycle.stopping.is_set():
            return run
        await asyncio.sleep(0.1)


@router.post("/runs/{run_id}/cancel")
def cancel_run(who: Who, run_id: str) -> Run:
    return who.client.cancel(run_id)


@router.get("/runs/{run_id}/output")
def get_output(who: Who, run_id: str) -> Output:
    """For a running one, so far."""
    return who.client.output(run_id)


@router.get("/runs/{run_id}/deliveries")
def list_deliveries_of_run(who: Who, run_id: str) -> list[Entry]:
    return who.pages.deliveries_of(run_id)
