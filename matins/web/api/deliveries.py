"""Delivery entries, the inbox and incidents."""

from typing import Annotated

from fastapi import APIRouter, Query

from matins.core.model.entry import Entry, EntryState, Letter
from matins.core.model.incident import Incident
from matins.web.api.common import AnyJob, Paged
from matins.web.caller import CurrentCaller, open_to

router = APIRouter()


@router.get("/deliveries")
@open_to("read")
def list_deliveries(
    caller: CurrentCaller, paging: Paged, job: AnyJob = None, state: EntryState | None = None
) -> list[Entry]:
    """Newest first."""
    return paging.items(caller.pages.deliveries(paging.window, job, state))


@router.post("/deliveries/dead/redeliver")
@open_to("schedule")
def redeliver_dead(caller: CurrentCaller) -> dict[str, int]:
    return {"count": len(caller.client.redeliver_dead())}


@router.post("/deliveries/dead/discard")
def discard_dead(caller: CurrentCaller) -> dict[str, int]:
    return {"count": caller.client.discard_dead()}


@router.get("/deliveries/{entry_id}")
@open_to("read")
def get_delivery(caller: CurrentCaller, entry_id: str) -> Entry:
    return caller.pages.delivery(entry_id)


@router.post("/deliveries/{entry_id}/redeliver")
@open_to("schedule")
def redeliver(caller: CurrentCaller, entry_id: str) -> Entry:
    """Give a dead entry a fresh ladder, or try a waiting one now."""
    return caller.client.redeliver(entry_id)


@router.post("/deliveries/{entry_id}/discard", status_code=204)
def discard(caller: CurrentCaller, entry_id: str) -> None:
    """Delete a dead entry, or one that waits for credentials."""
    caller.client.discard(entry_id)


@router.get("/inbox")
@open_to("read")
def list_inbox(
    caller: CurrentCaller,
    paging: Paged,
    origin: Annotated[str | None, Query(description="PLATFORM:CHAT")] = None,
) -> list[Letter]:
    """The results that had nowhere to go, oldest first. They stay until they are acknowledged."""
    return paging.items(caller.pages.inbox(paging.window, origin))


@router.post("/inbox/{entry_id}/acknowledge", status_code=204)
@open_to("schedule")
def acknowledge_letter(caller: CurrentCaller, entry_id: str) -> None:
    caller.client.acknowledge(entry_id)


@router.get("/incidents")
@open_to("read")
def list_incidents(
    caller: CurrentCaller,
    paging: Paged,
    job: AnyJob = None,
    all: Annotated[bool, Query(description="The closed ones too.")] = False,
) -> list[Incident]:
    """The open ones, newest first. The limit counts jobs."""
    read = caller.pages.all_incidents if all else caller.pages.incidents
    return paging.items(read(paging.window, job))


@router.post("/incidents/{incident_id}/acknowledge")
@open_to("schedule")
def acknowledge_incident(caller: CurrentCaller, incident_id: str) -> Incident:
    """Stop its reminders."""
    return caller.client.acknowledge_incident(incident_id)
