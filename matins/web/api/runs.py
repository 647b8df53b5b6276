"""Runs and their output."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import ConfigDict, Field, JsonValue
from starlette.concurrency import run_in_threadpool

from matins.core import lifecycle
from matins.core.errors import InputError
from matins.core.model.base import Model
from matins.core.model.entry import Entry
from matins.core.model.file import File
from matins.core.model.run import Output, Run, RunFilter, Trigger
from matins.core.model.stats import Stats
from matins.core.model.step import Step
from matins.web.api.common import AnyJob, AnyTenant, Key, OptionalBody, Paged, Tag
from matins.web.api.waiting import in_threads
from matins.web.caller import CurrentCaller, open_to
from matins.web.files import download
from matins.web.guard import bearer

router = APIRouter()


class Range(Model):
    """Both ends are included. A time with no offset is in the job's zone."""

    model_config = ConfigDict(extra="forbid", defer_build=False)

    start: str = Field(alias="from", max_length=100)
    end: str = Field(alias="to", max_length=100)


class RunOptions(OptionalBody):
    trial: bool = Field(False, description="Send nothing, and change nothing about the job.")
    input: str | None = Field(None, description="As a leader or an event would give it. Only for an admin.")
    args: dict[str, JsonValue] | None = Field(
        None, description="Added to the job's own. Only for an admin, or a token that allows its function."
    )


@router.post("/jobs/{job}/run", status_code=202)
@open_to("schedule")
def run_job(caller: CurrentCaller, job: str, body: RunOptions | None = None, key: Key = None) -> Run:
    """Now, even if it is paused. Its schedule stays as it is."""
    return caller.run(job, key, **dict(body or {}))


class Call(Model):
    model_config = ConfigDict(extra="forbid", defer_build=False)

    function: str = Field(description="As module:function.")
    args: dict[str, JsonValue] | None = None
    delay: str | float | None = Field(None, description="A duration such as 10m, or seconds.")
    at: str | None = Field(None, max_length=100)
    options: dict[str, JsonValue] = Field({}, description="A job's options.")


@router.post("/calls", status_code=202)
@open_to("schedule")
def enqueue(caller: CurrentCaller, body: Call, key: Key = None) -> Run:
    """Call a function once, now or later. It needs `admin`, or a token that allows the function."""
    if clash := body.options.keys() & {*Call.model_fields, "key", "wait", "self"}:
        raise InputError(f"{min(clash)} is not a job's option. Give it beside options.", field="options")
    return caller.enqueue(body.function, body.options, key, args=body.args, delay=body.delay, at=body.at)


@router.post("/jobs/{job}/backfill", status_code=202)
def backfill_job(caller: CurrentCaller, job: str, body: Range) -> list[Run]:
    return caller.client.backfill(job, body.start, body.end)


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
    run = await run_in_threadpool(access.trigger, job_id, await request.body(), key)
    return {"id": run.id, "job_id": run.job_id, "state": run.state}  # the sender may not read the run's error


@router.get("/runs")
@open_to("read")
def list_runs(
    caller: CurrentCaller,
    paging: Paged,
    job: AnyJob = None,
    state: RunFilter | None = None,
    trigger: Trigger | None = None,
    since: Annotated[
        str | None, Query(description="Due from then on: a date, a time, or a span such as 24h.")
    ] = None,
    until: Annotated[str | None, Query(description="Due up to then.")] = None,
    grep: Annotated[str | None, Query(description="Text in its output or error, in any letter case.")] = None,
    tag: Tag = None,
    tenant: AnyTenant = None,
) -> list[Run]:
    """Newest first."""
    client = caller.client.within(tenant)
    search = client.lookup.search(since, until, grep)
    return paging.items(client.pages.runs(paging.window, job, state, trigger, search, tag))


@router.get("/runs/{run_id}")
@open_to("read")
async def get_run(
    caller: CurrentCaller,
    run_id: str,
    wait: Annotated[float, Query(ge=0, le=60, description="Seconds to wait for its end.")] = 0,
) -> Run:
    async for run in in_threads(caller.client.watch(run_id, wait)):
        latest = run
        if lifecycle.stopping.is_set():
            break
    return latest


@router.post("/runs/{run_id}/cancel")
@open_to("schedule")
def cancel_run(caller: CurrentCaller, run_id: str) -> Run:
    return caller.client.cancel(run_id)


@router.get("/runs/{run_id}/output")
@open_to("read")
def get_output(caller: CurrentCaller, run_id: str) -> Output:
    """For a running one, so far."""
    return caller.client.output(run_id)


@router.get("/runs/{run_id}/files")
@open_to("read")
def list_files(caller: CurrentCaller, run_id: str) -> list[File]:
    return caller.client.files(run_id)


@router.get("/runs/{run_id}/files/{name}", response_class=Response, responses={200: {"content": {"*/*": {}}}})
@open_to("read")
def get_file(caller: CurrentCaller, run_id: str, name: str) -> Response:
    return download(caller.client, run_id, name)


@router.get("/stats")
@open_to("read")
def list_stats(
    caller: CurrentCaller,
    paging: Paged,
    job: AnyJob = None,
    since: Annotated[str, Query(description="A span or a date. Days are UTC's.")] = "30d",
    tag: Tag = None,
    tenant: AnyTenant = None,
) -> list[Stats]:
    """One record for each job. For one job, it also has the days."""
    if job:
        return caller.client.stats(job, since=since, tag=tag, tenant=tenant)
    return paging.items(caller.client.within(tenant).pages.stats(paging.window, since, tag))


@router.get("/runs/{run_id}/steps")
@open_to("read")
def list_steps(caller: CurrentCaller, run_id: str) -> list[Step]:
    """In the order in which they began."""
    return caller.client.steps(run_id)


class Retry(Model):
    model_config = ConfigDict(extra="forbid", defer_build=False)

    from_step: str | None = Field(None, alias="from", description="Keep only the steps before this one.")


@router.post("/runs/{run_id}/retry", status_code=202)
def retry_run(
    caller: CurrentCaller,
    run_id: str,
    body: Retry | None = None,
    from_step: Annotated[str | None, Query(alias="from", description="As in the body.")] = None,
    key: Key = None,
) -> Run:
    """A new run that keeps this one's finished steps."""
    return caller.client.retry_with_key(run_id, (body.from_step if body else None) or from_step, key)


@router.get("/runs/{run_id}/deliveries")
@open_to("read")
def list_deliveries_of_run(caller: CurrentCaller, run_id: str) -> list[Entry]:
    return caller.pages.deliveries_of(run_id)
