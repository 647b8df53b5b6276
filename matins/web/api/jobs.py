"""Jobs."""

from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Header, HTTPException, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from matins.client.pages import JobsIn
from matins.core.errors import ConflictError
from matins.core.model.base import Model
from matins.core.model.job import Job
from matins.core.model.options import options_model
from matins.web.api.common import BRIDGED, AnyTenant, Key, OptionalBody, Paged, Tag
from matins.web.caller import CurrentCaller, open_to

router = APIRouter(prefix="/jobs")

if TYPE_CHECKING:
    JobOptions = BaseModel
else:
    JobOptions = options_model("JobOptions")

IfMatch = Annotated[str, Header(alias="If-Match", description="The ETag that you read. 412 if it is stale.")]
Until = Annotated[
    str | None, Query(max_length=100, description="Resume by itself then: a time, or a span such as 2h.")
]


class Selection(Model):
    """Some jobs by id or name; or those with each tag, a tenant's, or all."""

    model_config = ConfigDict(extra="forbid", defer_build=False)

    jobs: list[str] = Field([], max_length=1000)
    tag: str | list[str] | None = None
    tenant: str | None = None
    all: bool = False


class Pause(OptionalBody):
    until: str | None = Field(None, max_length=100, description="As in the query.")


class PauseOfMany(Selection):
    until: str | None = Field(None, max_length=100, description="As in the query.")


class Changed(Model):
    count: int
    ids: list[str]


class Copy(Model):
    model_config = ConfigDict(extra="forbid", defer_build=False)

    name: str
    tenant: str | None = Field(None, description="Default: the job's own.")


class PingUrl(BaseModel):
    url: str


class Trigger(Model):
    path: str
    secret: str


@router.get("")
@open_to("read")
def list_jobs(
    caller: CurrentCaller,
    paging: Paged,
    state: JobsIn | None = None,
    q: Annotated[
        str, Query(max_length=200, description="An id, or any part of a name or of what an unnamed job does.")
    ] = "",
    tag: Tag = None,
    tenant: AnyTenant = None,
) -> list[Job]:
    """Oldest first; with `q`, in no set order."""
    return paging.items(caller.client.within(tenant).pages.jobs(paging.window, state, q, tag))


@router.post("", status_code=201, openapi_extra=BRIDGED)
@open_to("schedule")
def add_job(caller: CurrentCaller, body: JobOptions, response: Response, key: Key = None) -> Job:
    """It needs a schedule, and one of command, script, call and prompt."""
    job = caller.add(_given(body), key)
    response.headers["location"] = f"/api/v1/jobs/{job.id}"
    return _tagged(job, response)


@router.post("/pause")
@open_to("schedule")
def pause_jobs(caller: CurrentCaller, body: PauseOfMany, until: Until = None) -> Changed:
    chosen = _given(body)
    chosen["until"] = body.until or until
    return _changed(caller.client.pause_many(**chosen))


@router.post("/resume")
@open_to("schedule")
def resume_jobs(caller: CurrentCaller, body: Selection) -> Changed:
    return _changed(caller.client.resume_many(**_given(body)))


@router.post("/remove")
@open_to("schedule")
def remove_jobs(caller: CurrentCaller, body: Selection) -> Changed:
    return _changed(caller.client.remove_many(**_given(body)))


@router.get("/{job}")
@open_to("read")
def get_job(caller: CurrentCaller, job: str, response: Response) -> Job:
    return _tagged(caller.client.job(job), response)


@router.patch("/{job}")
@open_to("schedule")
def edit_job(
    caller: CurrentCaller,
    job: str,
    body: JobOptions,
    response: Response,
    if_match: IfMatch = "*",
) -> Job:
    """Only what is given changes, and null puts an option back to its default."""
    try:
        return _tagged(caller.edit(job, _given(body), _revision(if_match)), response)
    except ConflictError as error:
        raise HTTPException(409 if if_match == "*" else 412, str(error)) from None


@router.delete("/{job}", status_code=204)
@open_to("schedule")
def remove_job(caller: CurrentCaller, job: str, if_match: IfMatch = "*") -> None:
    if (revision := _revision(if_match)) and revision != caller.client.job(job).revision:
        raise HTTPException(412, "The job has been changed since you read it. Read it again first.")
    caller.remove(job)


@router.post("/{job}/pause")
@open_to("schedule")
def pause_job(
    caller: CurrentCaller, job: str, response: Response, body: Pause | None = None, until: Until = None
) -> Job:
    return _tagged(caller.pause(job, (body.until if body else None) or until), response)


@router.post("/{job}/resume")
@open_to("schedule")
def resume_job(caller: CurrentCaller, job: str, response: Response) -> Job:
    return _tagged(caller.resume(job), response)


@router.post("/{job}/clone", status_code=201)
def clone_job(caller: CurrentCaller, job: str, body: Copy, response: Response) -> Job:
    """A paused copy."""
    return _tagged(caller.client.clone(job, body.name, tenant=body.tenant), response)


@router.post("/{job}/trigger-secret", status_code=201)
def new_trigger_secret(caller: CurrentCaller, job: str) -> Trigger:
    """It is shown only this once, and the old one stops working."""
    id, secret = caller.access.new_trigger(job)
    return Trigger(path=f"/api/v1/jobs/{id}/trigger", secret=secret)


@router.delete("/{job}/trigger-secret", status_code=204)
def revoke_trigger_secret(caller: CurrentCaller, job: str) -> None:
    caller.access.revoke_trigger(job)


@router.get("/{job}/ping-url")
def get_ping_url(caller: CurrentCaller, job: str) -> PingUrl:
    return PingUrl(url=caller.client.ping_url(job))


@router.post("/{job}/ping-url", status_code=201)
def renew_ping_url(caller: CurrentCaller, job: str) -> PingUrl:
    """The old one stops working."""
    return PingUrl(url=caller.client.ping_url(job, renew=True))


def _changed(jobs: list[Job]) -> Changed:
    return Changed(count=len(jobs), ids=[job.id for job in jobs])


def _revision(if_match: str) -> str | None:
    return None if if_match == "*" else if_match.removeprefix("W/").strip('"')


def _given(body: BaseModel) -> dict[str, Any]:
    return {name: value for name, value in body if name in body.model_fields_set}


def _tagged(job: Job, response: Response) -> Job:
    response.headers["etag"] = f'"{job.revision}"'
    return job
