"""Each job's open and lately closed incidents: one JSON value, changed by compare-and-set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from matins.model.base import Model
from matins.model.entry import NewEntry
from matins.model.incident import Incident
from matins.store.entries import encode_entries
from matins.store.part import Part


class _Stored(Model):
    incidents: list[Incident]


@dataclass(frozen=True, slots=True)
class Health:
    incidents: list[Incident] = field(default_factory=list)
    encoded: bytes = b""  # as it was read


class Incidents(Part):
    def of(self, job_id: str) -> Health:
        with self._redis() as redis:
            return _health(redis.hget(self._keys.incidents, job_id))

    def open(self) -> Iterator[Incident]:
        for job_ids in self._pages(self._keys.failing, newest_first=True):
            yield from self.open_of(job_ids)

    def open_of(self, job_ids: list[str]) -> list[Incident]:
        with self._redis() as redis:
            values = redis.hmget(self._keys.incidents, job_ids) if job_ids else []
        return [each for value in values for each in _health(value).incidents if not each.closed_at]

    def replace(
        self,
        job_id: str,
        old: Health,
        incidents: list[Incident],
        run_id: str | None = None,
        entries: Sequence[NewEntry] = (),
    ) -> bool:
        """False if they changed since `old` was read, or if the run that this is about is no longer queued."""
        encoded, messages = encode_entries(entries, first_blob=3)
        blobs = [old.encoded, encode_incidents(incidents), *messages]
        arguments: dict[str, Any] = {
            "job_id": job_id,
            "run_id": run_id,
            "entries": encoded,
            "failing": any_open(incidents),
        }
        return bool(self._call("replace_incidents", blobs, **arguments))


def any_open(incidents: list[Incident]) -> bool:
    return not all(each.closed_at for each in incidents)


def encode_incidents(incidents: list[Incident]) -> bytes:
    return _Stored(incidents=incidents).model_dump_json().encode() if incidents else b""


def _health(value: bytes | None) -> Health:
    try:
        return Health(_Stored.model_validate_json(value).incidents, value) if value else Health()
    except ValueError:
        return Health([], value or b"")  # forgetting them costs one more alert, and stops nothing
