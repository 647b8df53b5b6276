"""Reading and replaying delivery entries."""

from typing import get_args

from matins.client.base import ClientBase, first
from matins.errors import InputError, MatinsError, NotFoundError
from matins.model.base import quoted, well_formed
from matins.model.entry import Entry, EntryState
from matins.store.part import PAGE


class DeliveryMethods(ClientBase):
    def deliveries(
        self, job: str | None = None, *, state: EntryState | None = None, limit: int | None = None
    ) -> list[Entry]:
        """A job's entries, or everyone's, newest first."""
        if state is not None and state not in get_args(EntryState):
            raise InputError(
                f"{quoted(state)} is not a state. Choose from: {', '.join(get_args(EntryState))}."
            )
        job_id = self._history_id(job)
        page = PAGE if state else min(limit or PAGE, PAGE)
        return first(self._backend.store.entries.newest(job_id, state, page), limit)

    def redeliver(self, entry_id: str) -> Entry:
        """Give a dead entry a fresh ladder, or try a waiting one now. The job does not run again."""
        entries, id = self._open().entries, well_formed(entry_id).strip().lower()
        replayed = entries.redeliver([id])
        found = entries.get_many([id])
        if not found:
            raise NotFoundError(f"There is no entry {quoted(entry_id)}. `matins deliveries` shows them.")
        if not replayed:
            raise MatinsError(
                f"Entry {id} has arrived already. To see it again: matins output {found[0].run_id}"
            )
        return found[0]

    def redeliver_dead(self) -> list[Entry]:
        """Redeliver every dead entry, oldest first."""
        entries = self._open().entries
        return [entry for page in entries.dead_ids() for entry in entries.get_many(entries.redeliver(page))]
