"""Leases on runs and lanes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from matins.core.model.ids import new_token
from matins.store.repository import PAGE, Repository, text

Kind = Literal["run", "lane"]


@dataclass(frozen=True, slots=True)
class Lease:
    id: str
    token: str = field(default_factory=new_token)


class Leases(Repository):
    def renew(self, kind: Kind, leases: Sequence[Lease], length: int) -> list[Lease]:
        """Returns those that were refused: they have been taken back."""
        refused: set[str] = set()
        for start in range(0, len(leases), PAGE):
            held = [{"id": lease.id, "token": lease.token} for lease in leases[start : start + PAGE]]
            refused.update(map(text, self._call("fleet/renew_leases", kind=kind, held=held, lease=length)))
        return [lease for lease in leases if lease.token in refused]

    def expired(self, kind: Kind, limit: int) -> list[Lease]:
        return [
            Lease(text(id), text(token))
            for id, token in self._call("fleet/expired_leases", kind=kind, limit=limit)
        ]
