"""Limits that decide what is deleted or admitted. The roles write them from their settings; a client's never apply."""

import logging
from dataclasses import dataclass
from typing import Self

from matins.core.model.time import millis
from matins.core.settings import Settings
from matins.store.repository import Repository, text

_GROUP = "group "
_NAMES = (
    "keep_runs",
    "keep_failures",
    "keep_for",
    "keep_audit",
    "max_undelivered",
    "max_undelivered_size",
    "per_endpoint",
)


@dataclass(frozen=True, slots=True)
class Limits:
    keep_runs: int
    keep_failures: int
    keep_for: int
    keep_audit: int
    max_undelivered: int
    max_undelivered_size: int
    per_endpoint: int
    groups: dict[str, int]

    @classmethod
    def of(cls, settings: Settings) -> Self:
        store = settings.store
        return cls(
            store.keep_runs,
            store.keep_failures,
            millis(store.keep_for),
            store.keep_audit,
            store.max_undelivered,
            int(store.max_undelivered_size),
            settings.delivery.per_endpoint,
            settings.concurrency_groups,
        )

    def by_name(self) -> dict[str, int]:
        own = {name: getattr(self, name) for name in _NAMES}
        return own | {_GROUP + name: size for name, size in self.groups.items()}


class StoredLimits(Repository):
    def write(self, limits: Limits, *, replace: bool = True, again: bool = False) -> None:
        """Without `replace`, only those that the store lacks. If none is there `again`, the store has been emptied."""
        for name in self._call("fleet/write_limits", limits=limits.by_name(), replace=replace, again=again):
            logging.getLogger("matins").warning(
                "the store's limit %r now follows this role's settings", text(name)
            )

    def read(self) -> Limits | None:
        """None until a role has written them. Until then nothing is pruned."""
        stored = {name: int(value) for name, value in self._hash(self._keys.limits).items()}
        groups = {name.removeprefix(_GROUP): size for name, size in stored.items() if name.startswith(_GROUP)}
        return (
            Limits(**{name: stored[name] for name in _NAMES}, groups=groups)
            if stored.keys() >= set(_NAMES)
            else None
        )
