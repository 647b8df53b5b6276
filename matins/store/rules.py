"""The limits that were set for groups and tenants, and how they stand."""

import json
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from matins.core.model.audit import changes_between
from matins.core.model.limits import GroupLimits, TenantLimits, as_rule, from_rule
from matins.core.model.values import DEFAULT_TENANT
from matins.store.repository import Repository, text
from matins.store.rewriting import dumps, rewritten

Kind = Literal["group", "tenant"]
_MODELS: dict[Kind, type[GroupLimits | TenantLimits]] = {"group": GroupLimits, "tenant": TenantLimits}
_READ = 200


class Usage(NamedTuple):
    running: int
    waiting: int
    started: int
    jobs: int


class Rules(Repository):
    def all(self, kind: Kind) -> dict[str, dict[str, Any]]:
        """By name, the fields that were set."""
        return {
            name.removeprefix(f"{kind} "): from_rule(json.loads(rule), _MODELS[kind])
            for name, rule in self._hash(self._keys.rules).items()
            if name.startswith(f"{kind} ")
        }

    def of_tenant(self, tenant: str | None) -> TenantLimits:
        rule = self._read("HGET", self._keys.rules, f"tenant {tenant or DEFAULT_TENANT}")
        return TenantLimits.model_validate(from_rule(json.loads(rule or b"{}"), TenantLimits))

    def change(
        self, kind: Kind, name: str, change: Callable[[dict[str, Any]], GroupLimits | TenantLimits]
    ) -> None:
        """`change` is given the fields that are set. With none left, the rule is removed."""
        model, name = _MODELS[kind], f"{kind} {name}"
        while True:
            encoded = self._read("HGET", self._keys.rules, name)
            stored = json.loads(encoded or b"{}")
            new = change(old := from_rule(stored, model))
            rule = rewritten(stored, as_rule(model.model_validate(old)), as_rule(new))
            changes = dumps(changes_between(old, new.model_dump(mode="json", exclude_none=True)))
            arguments = {"expected": encoded and text(encoded), "rule": dumps(rule) if rule else None}
            if self._call("fleet/set_rule", name=name, changes=changes, **arguments):
                return

    def tenants_with_jobs(self) -> list[str]:
        return list(map(text, self._read("ZRANGE", self._keys.tenants, 0, -1)))

    def usage(self, kind: Kind, names: list[str]) -> list[Usage]:
        pages = [names[start : start + _READ] for start in range(0, len(names), _READ)]
        return [
            Usage(*row)
            for page in pages
            for row in self._call("reads/limits", names=[f"{kind} {name}" for name in page])
        ]
