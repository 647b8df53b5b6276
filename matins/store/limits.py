"""Limits that decide what is deleted or admitted. The roles write them from their settings; a client's never apply."""

import logging
from dataclasses import dataclass
from typing import Self

from matins.core.model.time import millis
from matins.core.settings import Settings
from matins.store.repository import Repository, decoded, text

_GROUP = "group "


@dataclass(frozen=True, slots=True)
class Limits:
    keep_runs: int
    keep_for: int
    per_endpoint: int
    groups: dict[str, int]

    @classmethod
    def of(cls, settings: Settings) -> Self:
        store = settings.store
        return cls(
            store.keep_runs,
            millis(store.keep_for),
            settings.delivery.per_endpoint,
            settings.concurrency_groups,
        )

    def by_name(self) -> dict[str, int]:
        own = {name: getattr(self, name) for name in ("keep_runs", "keep_for", "per_endpoint")}
        return own | {_GROUP + name: size for name, size in self.groups.items()}


class StoredLimits(Repository):
    def write(self, limits: Limits, *, replace: bool = True) -> None:
        """Without `replace`, only those that the store lacks."""
        for name in self._call("fleet/write_limits", limits=limits.by_name(), replace=replace):
            logging.getLogger("matins").warning(
                "the store's limit %r now follows this role's settings", text(name)
            )

    def read(self) -> Limits | None:
        """None until a role has written them. Until then nothing is pruned."""
        with self._redis() as redis:
            stored = {name: int(value) for name, value in decoded(redis.hgetall(self._keys.limits)).items()}
        groups = {name.removeprefix(_GROUP): size for name, size in stored.items() if name.startswith(_GROUP)}
        return (
            Limits(stored["keep_runs"], stored["keep_for"], stored["per_endpoint"], groups)
            if stored
            else None
        )
