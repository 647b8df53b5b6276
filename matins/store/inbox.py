"""Entries that have nowhere to go. They wait to be read and acknowledged."""

from collections.abc import Iterator

from matins.core.model.entry import Entry, Message, inbox_lane
from matins.core.model.target import Target
from matins.store.entries import Entries
from matins.store.repository import Repository


class Inbox(Repository):
    def waiting(self, inbox: Target | None) -> Iterator[tuple[Entry, Message]]:
        """One inbox's entries, or all inboxes', oldest first."""
        index = self._keys.origin_inbox + inbox_lane(inbox) if inbox else self._keys.inbox
        for entry_ids in self._pages(index, newest_first=False, size=50):
            yield from Entries(self._scripts).messages(entry_ids)

    def acknowledge(self, entry_id: str) -> bool:
        """False if it never was in an inbox."""
        return any(
            self._call("entries/acknowledge", id=id) for id in self._our_ids(self._keys.entry, [entry_id])
        )
