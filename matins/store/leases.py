"""Leases on runs and lanes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from matins.model.ids import new_token
from matins.store.part import PAGE, Part, text

Kind = Literal["run", "lane"]


@dataclass(frozen=True, slots=True)
class Lease:
    id: str
    token: str = field(default_factory=new_token)


class Leases(Part):
    def renew(self, kind: Kind, leases: Sequence[Lease], length: int) -> list[Lease]:
        """Returns those that were refused: they have been taken back."""
        refused: set[str] = set()
        for start in range(0, len(leases), PAGE):
            held = [{"id": lease.id, "token": lease.token} for lease in leases[start : start + PAGE]]
            refused.update(map(text, self._call("renew_leases", kind=kind, held=held, lease=length)))
        return [lease for lease in leases if lease.token in refused]

    def expired(self, kind: Kind, limit: int) -> list[Lease]:
        return [
            Lease(text(id), text(token)) for id, token in self._call("expired_leases", kind=kind, limit=limit)
        ]
