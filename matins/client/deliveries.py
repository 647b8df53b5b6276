"""Delivery entries: reading, replaying and discarding them, and the inbox."""

from matins.client.arguments import check_state, first, reference
from matins.client.base import ClientBase
from matins.core.errors import MatinsError, NotFoundError
from matins.core.model.base import quoted
from matins.core.model.entry import Entry, EntryState, Letter, Message
from matins.core.model.secrets import mask_text
from matins.store.repository import PAGE


class DeliveryMethods(ClientBase):
    def deliveries(
        self, job: str | None = None, *, state: EntryState | None = None, limit: int | None = None
    ) -> list[Entry]:
        """A job's entries, or everyone's, newest first."""
        check_state(state, EntryState)
        job_id = self._lookup.history_id(job)
        page = PAGE if state else min(limit or PAGE, PAGE)
        return first(self._store.entries.newest(job_id, state, page), limit)

    def redeliver(self, entry_id: str) -> Entry:
        """Give a dead entry a fresh ladder, or try a waiting one now. The job does not run again."""
        entries, id = self._lookup.open().entries, reference(entry_id).lower()
        replayed = entries.redeliver([id])
        found = entries.get_many([id])
        if not found:
            raise NotFoundError(f"There is no entry {quoted(entry_id)}. `matins deliveries` shows them.")
        if not replayed and found[0].state != "delivered":
            raise MatinsError(f"Entry {id} had nowhere to go when it was made. Read it with `matins inbox`.")
        if not replayed:
            raise MatinsError(
                f"Entry {id} has arrived already. To see it again: matins output {found[0].run_id}"
            )
        return found[0]

    def redeliver_dead(self) -> list[Entry]:
        """Redeliver every dead entry, oldest first."""
        entries = self._lookup.open().entries
        return [entry for page in entries.dead_ids() for entry in entries.get_many(entries.redeliver(page))]

    def discard(self, entry_id: str) -> None:
        """Delete a dead entry, or one that waits for credentials. Its run keeps the output."""
        if not self._lookup.open().entries.discard([reference(entry_id).lower()]):
            raise NotFoundError(
                f"{quoted(entry_id)} is not a dead entry. See `matins deliveries --state dead`."
            )

    def discard_dead(self) -> int:
        """Discard every dead entry. Returns how many."""
        entries = self._lookup.open().entries
        return sum(len(entries.discard(page)) for page in entries.dead_ids())

    def inbox(self, origin: str | None = None, *, limit: int | None = None) -> list[Letter]:
        """The results that had nowhere to go, oldest first: one origin's, or all. They stay until acknowledged."""
        waiting = self._lookup.open().inbox.waiting(self._lookup.inbox(origin))
        return first((letter(*each) for each in waiting), limit)

    def acknowledge(self, entry_id: str) -> None:
        """Take a result out of the inbox. It then counts as delivered."""
        if not self._lookup.open().inbox.acknowledge(reference(entry_id).lower()):
            raise NotFoundError(
                f"The inbox has no entry {quoted(entry_id)}. `matins inbox` shows what it has."
            )


def letter(entry: Entry, message: Message) -> Letter:
    return Letter(
        **entry.model_dump(include={"id", "run_id", "job_id", "job_name", "type", "created_at"}),
        origin=mask_text(message.target.chat_id) or None,
        content=message.content,
        metadata=message.metadata,
        files=message.files,
    )
