"""Lanes whose credentials are rejected, and the jobs whose incidents have yet to say so."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matins.core.model.entry import NewEntry
from matins.core.model.incident import Incident
from matins.store.entries import encode_entries
from matins.store.incidents import StoredIncidents, encode_change, encode_incidents
from matins.store.repository import Repository, text


@dataclass(frozen=True, slots=True)
class Rejection:
    """How one job stands with one lane."""

    lane: str
    job_id: str
    entry_id: str  # one of the job's that waits there; empty once none waits for credentials
    run_id: str
    target: str
    endpoints: str
    answer: str


class Rejections(Repository):
    def unreported(self, limit: int) -> list[Rejection]:
        return [Rejection(*map(text, each)) for each in self._call("entries/rejections", limit=limit)]

    def report(
        self,
        rejection: Rejection,
        old: StoredIncidents,
        incidents: list[Incident],
        alerts: Sequence[NewEntry] = (),
    ) -> bool:
        """False if the lane or the incidents have changed since they were read. It then stays unreported."""
        encoded, messages = encode_entries(alerts, first_blob=3)
        arguments: dict[str, Any] = {
            "lane": rejection.lane,
            "job_id": rejection.job_id,
            "entry": rejection.entry_id,
            "run_id": rejection.run_id,
            "entries": encoded,
            "change": encode_change(incidents, old),
        }
        blobs = [old.encoded, encode_incidents(incidents, old), *messages]
        return bool(self._call("entries/report_rejection", blobs, **arguments))

    def is_rejected(self, lane: str) -> bool:
        return self._read("ZSCORE", self._keys.rejected, lane) is not None

    def retry(self) -> None:
        """Have every such lane tried now."""
        self._until_done(lambda skip: int(self._call("entries/retry_rejected", skip=skip)))
