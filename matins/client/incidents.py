"""Incidents."""

from matins.client.arguments import reference
from matins.client.base import ClientBase
from matins.client.lookup import Lookup
from matins.core.errors import NotFoundError
from matins.core.model import lapse
from matins.core.model.base import quoted
from matins.core.model.incident import QUESTION, Incident
from matins.core.model.time import moment


class IncidentMethods(ClientBase):
    def incidents(self, job: str | None = None, *, all: bool = False) -> list[Incident]:
        """The open incidents of a job, or of every job, newest first. With `all`, the closed ones follow."""
        found = open_incidents(self._lookup, job)
        if all:
            found += self._store.incidents.closed(None if job is None else self._lookup.job_id(job))
        return found

    def acknowledge_incident(self, incident_id: str) -> Incident:
        """Stop its reminders. Its job's recovery is still announced."""
        store, id = self._lookup.open(), reference(incident_id).lower()
        while found := next((each for each in store.incidents.open() if each.id == id), None):
            known = store.incidents.of(found.job_id)
            # Nothing may follow a reminder that was missed, or a question, to close its incident.
            stored = next(iter(store.jobs.get_many([found.job_id])), None)
            over = found.kind == QUESTION or (
                found.kind in lapse.KINDS and stored and stored.record.state == "completed"
            )
            update = {"acknowledged": True, "closed_at": moment(store.now()) if over else None}
            changed = [
                each.model_copy(update=update) if each.id == id and not each.closed_at else each
                for each in known.incidents
            ]
            if store.incidents.replace(found.job_id, known, changed, acknowledged=id):
                return found.model_copy(update=update)
        raise NotFoundError(f"There is no open incident {quoted(id)}. `matins incidents` shows them.")


def open_incidents(lookup: Lookup, job: str | None) -> list[Incident]:
    incidents = lookup.open().incidents
    found = incidents.open() if job is None else incidents.of(lookup.job_id(job)).incidents
    return sorted(
        (each for each in found if not each.closed_at), key=lambda each: each.opened_at, reverse=True
    )
