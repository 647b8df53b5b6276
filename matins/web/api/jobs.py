"""Jobs."""

from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Header, HTTPException, Query, Response
from pydantic import BaseModel

from matins.errors import ConflictError
from matins.model.base import Model
from matins.model.job import Job, JobState
from matins.model.options import options_model
from matins.web.api.common import BRIDGED, Key, Paged
from matins.web.caller import Who

router = APIRouter(prefix="/jobs")

if TYPE_CHECKING:
    JobOptions = BaseModel
else:
    JobOptions = options_model("JobOptions")

IfMatch = Annotated[str, Header(alias="If-Match", description="The ETag that you read. 412 if it is stale.")]


class Trigger(Model):
    path: str
    secret: str


@router.get("")
def list_jobs(
    who: Who,
    paging: Paged,
    state: JobState | None = None,
    q: Annotated[str, Query(max_length=200, description="An id, or any part of a name.")] = "",
) -> list[Job]:
    """Oldest first; with `q`, in no set order."""
    return paging.items(who.pages.jobs(paging.window, state, q))


@router.post("", status_code=201, openapi_extra=BRIDGED)
def add_job(who: Who, body: JobOptions, response: Response, key: Key = None) -> Job:
    """It needs a schedule, and one of command, script, call and prompt."""
    job = who.add(_given(body), key)
    response.headers["location"] = f"/api/v1/jobs/{job.id}"
    return _tagged(job, response)


@router.get("/{job}")
def get_job(who: Who, job: str, response: Response) -> Job:
    return _tagged(who.client.job(job), response)


@router.patch("/{job}")
def edit_job(
    who: Who,
    job: str,
    body: JobOptions,
    response: Response,
    if_match: IfMatch = "*",
) -> Job:
    """Only what is given changes, and null puts an option back to its default."""
    try:
        return _tagged(who.edit(job, _given(body), _revision(if_match)), response)
    except ConflictError as error:
        raise HTTPException(409 if if_match == "*" else 412, str(error)) from None


@router.delete("/{job}", status_code=204)
def remove_job(who: Who, job: str, if_match: IfMatch = "*") -> None:
    if (revision := _revision(if_match)) and revision != who.client.job(job).revision:
        raise HTTPException(412, "The job has been changed since you read it. Read it again first.")
    who.client.remove(job)


@router.post("/{job}/pause")
def pause_job(who: Who, job: str, response: Response) -> Job:
    return _tagged(who.client.pause(job), response)


@router.post("/{job}/resume")
def resume_job(who: Who, job: str, response: Response) -> Job:
    return _tagged(who.client.resume(job), response)


@router.post("/{job}/trigger-secret", status_code=201)
def new_trigger_secret(who: Who, job: str) -> Trigger:
    """It is shown only this once, and the old one stops working."""
    who.require_admin()
    id, secret = who.access.new_trigger(job)
    return Trigger(path=f"/api/v1/jobs/{id}/trigger", secret=secret)


@router.delete("/{job}/trigger-secret", status_code=204)
def revoke_trigger_secret(who: Who, job: str) -> None:
    who.require_admin()
    who.access.revoke_trigger(job)


def _revision(if_match: str) -> str | None:
    return None if if_match == "*" else if_match.removeprefix("W/").strip('"')


def _given(body: BaseModel) -> dict[str, Any]:
    return {name: value for name, value in body if name in body.model_fields_set}


def _tagged(job: Job, response: Response) -> Job:
    response.headers["etag"] = f'"{job.revision}"'
    return job
