"""What went wrong with the store itself, and what of it has yet to be told."""

from collections.abc import Sequence

from matins.core.model.entry import NewEntry
from matins.core.model.mishap import Mishap
from matins.store.entries import encode_entries
from matins.store.repository import Repository


class Mishaps(Repository):
    def note(self, mishap: Mishap) -> None:
        self._call("mishaps/note", kind=mishap.name, detail=mishap.detail)

    def latest(self) -> list[tuple[int, Mishap]]:
        """The latest of each kind, with its time."""
        found = [(name, *value.partition(" ")) for name, value in self._hash(self._keys.mishaps).items()]
        return sorted((int(at), Mishap(name, detail)) for name, at, _, detail in found)

    def untold(self) -> list[Mishap]:
        return [Mishap(*each) for each in self._hash(self._keys.untold).items()]

    def tell(self, mishap: Mishap, entries: Sequence[NewEntry]) -> bool:
        """False if another beat has."""
        encoded, messages = encode_entries(entries, first_blob=1)
        return bool(
            self._call("mishaps/tell", messages, name=mishap.name, detail=mishap.detail, entries=encoded)
        )
