"""Incidents."""

from matins.client.base import ClientBase, reference
from matins.errors import NotFoundError
from matins.model.base import quoted
from matins.model.incident import Incident


class IncidentMethods(ClientBase):
    def incidents(self, job: str | None = None) -> list[Incident]:
        """The open incidents of a job, or of all, newest first. One closes when its job recovers."""
        incidents = self._open().incidents
        found = incidents.open() if job is None else incidents.of(self._find(job).id).incidents
        return sorted(
            (each for each in found if not each.closed_at), key=lambda each: each.opened_at, reverse=True
        )

    def acknowledge_incident(self, incident_id: str) -> Incident:
        """Stop its reminders. Its job's recovery is still announced."""
        store, id = self._open(), reference(incident_id).lower()
        while found := next((each for each in store.incidents.open() if each.id == id), None):
            health = store.incidents.of(found.job_id)
            changed = [
                each.model_copy(update={"acknowledged": each.acknowledged or each.id == id})
                for each in health.incidents
            ]
            if store.incidents.replace(found.job_id, health, changed):
                return found.model_copy(update={"acknowledged": True})
        raise NotFoundError(f"There is no open incident {quoted(id)}. `matins incidents` shows them.")
