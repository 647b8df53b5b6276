"""Each job's open and lately closed incidents: one JSON value, changed by compare-and-set."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from matins.core.model.base import Model
from matins.core.model.entry import NewEntry
from matins.core.model.incident import Incident
from matins.core.model.time import instant
from matins.store.entries import encode_entries
from matins.store.repository import PAGE, Repository
from matins.store.rewriting import dumps, rewritten


class _Stored(Model):
    incidents: list[Incident]


@dataclass(frozen=True, slots=True)
class StoredIncidents:
    incidents: list[Incident] = field(default_factory=list)
    encoded: bytes = b""  # as it was read


class Incidents(Repository):
    def of(self, job_id: str) -> StoredIncidents:
        return _decoded(self._read("HGET", self._keys.incidents, job_id))

    def open(self) -> Iterator[Incident]:
        for job_ids in self._pages(self._keys.failing, newest_first=True):
            yield from self.open_of(job_ids)

    def open_of(self, job_ids: list[str]) -> list[Incident]:
        job_ids = self._ours(job_ids, str)
        values = self._read("HMGET", self._keys.incidents, *job_ids) if job_ids else []
        return [each for value in values for each in _decoded(value).incidents if not each.closed_at]

    def closed(self, job_id: str | None = None, page: int = PAGE) -> Iterator[Incident]:
        """Those that closed last come first."""
        index = self._keys.job_closed + job_id if job_id else self._keys.closed
        for names in self._pages(index, newest_first=True, size=page):
            yield from self.closed_by_name(names)

    def closed_by_name(self, names: list[str]) -> list[Incident]:
        return self._records(
            self._keys.closed_incident,
            names,
            lambda _, fields: Incident.model_validate_json(fields.get("json", "")),
        )

    def replace(
        self,
        job_id: str,
        old: StoredIncidents,
        incidents: list[Incident],
        run_id: str | None = None,
        entries: Sequence[NewEntry] = (),
        acknowledged: str | None = None,
    ) -> bool:
        """False if they changed since `old` was read, or if the run that this is about is no longer queued."""
        encoded, messages = encode_entries(entries, first_blob=3)
        blobs = [old.encoded, encode_incidents(incidents, old), *messages]
        arguments: dict[str, Any] = {
            "job_id": job_id,
            "run_id": run_id,
            "acknowledged": acknowledged,
            "entries": encoded,
            "change": encode_change(incidents, old),
        }
        return bool(self._call("jobs/replace_incidents", blobs, **arguments))


def encode_change(incidents: list[Incident], known: StoredIncidents) -> dict[str, Any]:
    """What the scripts, which decode no incident, need to know of a change."""
    was_open = {each.id for each in known.incidents if not each.closed_at}
    closed = [
        {
            "name": f"{each.id}-{instant(each.opened_at)}",
            "run_id": each.run_id,
            "json": each.model_dump_json(),
        }
        for each in incidents
        if each.closed_at and each.id in was_open
    ]
    return {"failing": not all(each.closed_at for each in incidents), "closed": closed or None}


def encode_incidents(incidents: list[Incident], known: StoredIncidents) -> bytes:
    if incidents == known.incidents and incidents:
        return known.encoded
    if not incidents:
        return b""
    stored = json.loads(known.encoded) if known.incidents else {"incidents": []}
    earlier = {
        each.id: (raw, each.model_dump(mode="json"))
        for raw, each in zip(stored["incidents"], known.incidents, strict=True)
    }
    records = [rewritten(*earlier.get(each.id, ({}, {})), each.model_dump(mode="json")) for each in incidents]
    return dumps(stored | {"incidents": records}).encode()


def _decoded(value: bytes | None) -> StoredIncidents:
    try:
        return (
            StoredIncidents(_Stored.model_validate_json(value).incidents, value)
            if value
            else StoredIncidents()
        )
    except ValueError:
        return StoredIncidents([], value or b"")  # forgetting them costs one more alert, and stops nothing
