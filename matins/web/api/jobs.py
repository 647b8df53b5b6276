"""Jobs."""

from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Header, HTTPException, Query, Response
from pydantic import BaseModel

from matins.core.errors import ConflictError
from matins.core.model.base import Model
from matins.core.model.job import Job, JobState
from matins.core.model.options import options_model
from matins.web.api.common import BRIDGED, Key, Paged
from matins.web.caller import CurrentCaller, open_to

router = APIRouter(prefix="/jobs")

if TYPE_CHECKING:
    JobOptions = BaseModel
else:
    JobOptions = options_model("JobOptions")

IfMatch = Annotated[str, Header(alias="If-Match", description="The ETag that you read. 412 if it is stale.")]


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
    state: JobState | None = None,
    q: Annotated[str, Query(max_length=200, description="An id, or any part of a name.")] = "",
) -> list[Job]:
    """Oldest first; with `q`, in no set order."""
    return paging.items(caller.pages.jobs(paging.window, state, q))


@router.post("", status_code=201, openapi_extra=BRIDGED)
@open_to("schedule")
def add_job(caller: CurrentCaller, body: JobOptions, response: Response, key: Key = None) -> Job:
    """It needs a schedule, and one of command, script, call and prompt."""
    job = caller.add(_given(body), key)
    response.headers["location"] = f"/api/v1/jobs/{job.id}"
    return _tagged(job, response)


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
def pause_job(caller: CurrentCaller, job: str, response: Response) -> Job:
    return _tagged(caller.pause(job), response)


@router.post("/{job}/resume")
@open_to("schedule")
def resume_job(caller: CurrentCaller, job: str, response: Response) -> Job:
    return _tagged(caller.resume(job), response)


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


def _revision(if_match: str) -> str | None:
    return None if if_match == "*" else if_match.removeprefix("W/").strip('"')


def _given(body: BaseModel) -> dict[str, Any]:
    return {name: value for name, value in body if name in body.model_fields_set}


def _tagged(job: Job, response: Response) -> Job:
    response.headers["etag"] = f'"{job.revision}"'
    return job
