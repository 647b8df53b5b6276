"""The installation, and schedules that belong to no job yet."""

from typing import Annotated

from fastapi import APIRouter, Query

from matins.core.model.status import Status
from matins.core.schedule.timing import Preview
from matins.web.caller import CurrentCaller, open_to

router = APIRouter()


@router.get("/status")
@open_to("read")
def get_status(caller: CurrentCaller) -> Status:
    return caller.client.status()


@router.get("/next")
@open_to("read")
def preview_schedule(
    caller: CurrentCaller,
    schedule: str,
    timezone: str | None = None,
    count: Annotated[int, Query(ge=1, le=500)] = 5,
) -> Preview:
    """What a schedule means, and its next times."""
    return caller.client.preview({"schedule": schedule, "timezone": timezone}, count)
