"""The installation, and schedules that belong to no job yet."""

from typing import Annotated

from fastapi import APIRouter, Query

from matins.model.status import Status
from matins.schedule.timing import Preview
from matins.web.caller import Who

router = APIRouter()


@router.get("/status")
def get_status(who: Who) -> Status:
    return who.client.status()


@router.get("/next")
def preview_schedule(
    who: Who, schedule: str, timezone: str | None = None, count: Annotated[int, Query(ge=1, le=500)] = 5
) -> Preview:
    """What a schedule means, and its next times."""
    return who.client._preview({"schedule": schedule, "timezone": timezone}, count)
