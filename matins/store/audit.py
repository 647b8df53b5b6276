"""Reads the audit trail. `lua/shared/audit.lua` writes it."""

import json
from contextlib import suppress

from matins.core.model.audit import AuditRecord
from matins.core.model.values import DEFAULT_TENANT
from matins.store.repository import Repository, with_moments


class Audit(Repository):
    def get_many(self, ids: list[str]) -> list[AuditRecord]:
        """A record stays with the tenant that its job had at the time."""
        records = []
        for id, fields in zip(ids, self._hashes(self._keys.audit_record, ids), strict=True):
            with suppress(ValueError):
                values = with_moments(fields, "at") | {
                    "id": id,
                    "changes": json.loads(fields.get("changes", "{}")),
                }
                records.append(AuditRecord.model_validate(values))
        return [each for each in records if self._scripts.tenant in (None, each.tenant or DEFAULT_TENANT)]

    def note_restore(self) -> None:
        self._call("fleet/note_restore")
