"""Delivery entries, the inbox and incidents."""

from typing import Annotated

from fastapi import APIRouter, Query

from matins.model.entry import Entry, EntryState, Letter
from matins.model.incident import Incident
from matins.web.api.common import AnyJob, Paged
from matins.web.caller import Who

router = APIRouter()


@router.get("/deliveries")
def list_deliveries(
    who: Who, paging: Paged, job: AnyJob = None, state: EntryState | None = None
) -> list[Entry]:
    """Newest first."""
    return paging.items(who.pages.deliveries(paging.window, job, state))


@router.post("/deliveries/dead/redeliver")
def redeliver_dead(who: Who) -> dict[str, int]:
    return {"count": len(who.client.redeliver_dead())}


@router.post("/deliveries/dead/discard")
def discard_dead(who: Who) -> dict[str, int]:
    who.require_admin()
    return {"count": who.client.discard_dead()}


@router.get("/deliveries/{entry_id}")
def get_delivery(who: Who, entry_id: str) -> Entry:
    return who.pages.delivery(entry_id)


@router.post("/deliveries/{entry_id}/redeliver")
def redeliver(who: Who, entry_id: str) -> Entry:
    """Give a dead entry a fresh ladder, or try a waiting one now."""
    return who.client.redeliver(entry_id)


@router.post("/deliveries/{entry_id}/discard", status_code=204)
def discard(who: Who, entry_id: str) -> None:
    """Delete a dead entry."""
    who.require_admin()
    who.client.discard(entry_id)


@router.get("/inbox")
def list_inbox(
    who: Who, paging: Paged, origin: Annotated[str | None, Query(description="PLATFORM:CHAT")] = None
) -> list[Letter]:
    """The results that had nowhere to go, oldest first. They stay until they are acknowledged."""
    return paging.items(who.pages.inbox(paging.window, origin))


@router.post("/inbox/{entry_id}/acknowledge", status_code=204)
def acknowledge_letter(who: Who, entry_id: str) -> None:
    who.client.acknowledge(entry_id)


@router.get("/incidents")
def list_incidents(who: Who, paging: Paged, job: AnyJob = None) -> list[Incident]:
    """The open ones, newest first. The limit counts jobs."""
    return paging.items(who.pages.incidents(paging.window, job))


@router.post("/incidents/{incident_id}/acknowledge")
def acknowledge_incident(who: Who, incident_id: str) -> Incident:
    """Stop its reminders."""
    return who.client.acknowledge_incident(incident_id)
