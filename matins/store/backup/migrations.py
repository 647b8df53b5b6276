"""How an earlier format becomes today's. A change to what the store holds adds a step here, and a fixture."""

from collections.abc import Callable, Iterator

from matins.errors import InputError
from matins.store import keys
from matins.store.backup.file import Piece

# By the format that each reads. It gives the pieces of the next.
STEPS: dict[int, Callable[[Iterator[Piece]], Iterator[Piece]]] = {}


def migrated(format: int, pieces: Iterator[Piece]) -> Iterator[Piece]:
    for old in range(format, keys.FORMAT):
        if old not in STEPS:
            raise InputError(f"Format {old} is not one that Matins has ever written. Nothing was changed.")
        pieces = STEPS[old](pieces)
    return pieces
