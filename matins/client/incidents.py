"""Incidents."""

from matins.client.arguments import reference
from matins.client.base import ClientBase
from matins.client.lookup import Lookup
from matins.core.errors import NotFoundError
from matins.core.model.base import quoted
from matins.core.model.incident import Incident


class IncidentMethods(ClientBase):
    def incidents(self, job: str | None = None) -> list[Incident]:
        """The open incidents of a job, or of all, newest first. One closes when its job recovers."""
        return open_incidents(self._lookup, job)

    def acknowledge_incident(self, incident_id: str) -> Incident:
        """Stop its reminders. Its job's recovery is still announced."""
        store, id = self._lookup.open(), reference(incident_id).lower()
        while found := next((each for each in store.incidents.open() if each.id == id), None):
            known = store.incidents.of(found.job_id)
            changed = [
                each.model_copy(update={"acknowledged": each.acknowledged or each.id == id})
                for each in known.incidents
            ]
            if store.incidents.replace(found.job_id, known, changed):
                return found.model_copy(update={"acknowledged": True})
        raise NotFoundError(f"There is no open incident {quoted(id)}. `matins incidents` shows them.")


def open_incidents(lookup: Lookup, job: str | None) -> list[Incident]:
    incidents = lookup.open().incidents
    found = incidents.open() if job is None else incidents.of(lookup.job_id(job)).incidents
    return sorted(
        (each for each in found if not each.closed_at), key=lambda each: each.opened_at, reverse=True
    )
