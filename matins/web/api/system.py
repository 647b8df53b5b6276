"""The installation, its audit trail, and schedules that belong to no job yet."""

from typing import Annotated

from fastapi import APIRouter, Query

from matins.core.model.audit import AuditRecord
from matins.core.model.status import Status
from matins.core.schedule.timing import Preview
from matins.web.api.common import AnyJob, AnyTenant, Paged
from matins.web.caller import CurrentCaller, open_to

router = APIRouter()


@router.get("/status")
@open_to("read")
def get_status(caller: CurrentCaller) -> Status:
    return caller.client.status()


@router.get("/audit")
@open_to("read")
def list_audit(
    caller: CurrentCaller,
    paging: Paged,
    job: AnyJob = None,
    tenant: AnyTenant = None,
    action: str | None = None,
) -> list[AuditRecord]:
    """Who changed, ran, answered or removed what. Newest first."""
    return paging.items(caller.client.within(tenant).pages.audit(paging.window, job, action))


@router.get("/next")
@open_to("read")
def preview_schedule(
    caller: CurrentCaller,
    schedule: str,
    timezone: str | None = None,
    count: Annotated[int, Query(ge=1, le=500)] = 5,
    holidays: str | None = None,
    skip_dates: Annotated[list[str] | None, Query(max_length=1000)] = None,
) -> Preview:
    """What a schedule means, and its next times."""
    timing = {"schedule": schedule, "timezone": timezone, "holidays": holidays, "skip_dates": skip_dates}
    return caller.client.preview(timing, count)
