"""Lapses that a beat has yet to look at, and the alerts about them that wait to be sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matins.core.model.entry import NewEntry
from matins.core.model.ids import derive
from matins.core.model.incident import Incident
from matins.core.model.lapse import Alert, Lapse
from matins.core.model.target import Target
from matins.store.entries import encode_entries
from matins.store.incidents import StoredIncidents, encode_change, encode_incidents
from matins.store.repository import Repository, decoded, text

_ALERTS_READ = 500


@dataclass(frozen=True, slots=True)
class WaitingAlerts:
    name: str
    target: Target
    count: int
    alerts: list[Alert]  # some of them, if there are very many


class Lapses(Repository):
    def due(self, limit: int) -> list[Lapse]:
        now, rows = self._call("lapses/due", limit=limit)
        return [
            _lapse(now, text(name), int(float(at)), decoded(job), text(why)) for name, at, job, why in rows
        ]

    def report(
        self,
        lapse: Lapse,
        known: StoredIncidents,
        incidents: list[Incident],
        again: int | None,
        alert: Alert | None = None,
        targets: Sequence[Target] = (),
    ) -> bool:
        """False if the lapse or the incidents have changed since they were read."""
        waiting: dict[str, Any] | None = None
        if alert:
            places = [{"name": derive(each), "json": each.model_dump_json()} for each in targets]
            waiting = {
                "name": f"{alert.job_id} {alert.kind}",
                "line": alert.model_dump_json(),
                "targets": places,
            }
        blobs = [known.encoded, encode_incidents(incidents, known)]
        change = encode_change(incidents, known)
        arguments = {"kind": lapse.kind, "job_id": lapse.job_id, "at": lapse.at, "again": again}
        return bool(self._call("lapses/report", blobs, **arguments, change=change, alert=waiting))

    def waiting(self) -> WaitingAlerts | None:
        """Those of any one target."""
        if not (answer := self._call("lapses/alerts", limit=_ALERTS_READ)):
            return None
        name, target, count, lines = answer
        alerts = [Alert.model_validate_json(line) for line in lines[1::2]]
        return WaitingAlerts(text(name), Target.model_validate_json(target), count, alerts)

    def tell(self, waiting: WaitingAlerts, entries: Sequence[NewEntry], run_id: str | None = None) -> bool:
        encoded, messages = encode_entries(entries, first_blob=1)
        about = " ".join(dict.fromkeys(each.job_id for each in waiting.alerts))
        arguments = {"target": waiting.name, "waiting": waiting.count, "run_id": run_id, "about": about}
        return bool(self._call("lapses/tell", messages, **arguments, entries=encoded))

    def skipping(self, limit: int) -> tuple[int, list[str]]:
        """How many jobs only skip, and those that have for longest."""
        if self._scripts.tenant:
            ours = self._ours(list(map(text, self._read("ZRANGE", self._keys.skipping, 0, 999))), str)
            return len(ours), ours[:limit]
        ids = self._read("ZRANGE", self._keys.skipping, 0, limit - 1)
        return self._read("ZCARD", self._keys.skipping) if ids else 0, list(map(text, ids))


def _lapse(now: int, name: str, at: int, job: dict[str, str], unreadable: str) -> Lapse:
    kind, _, job_id = name.partition(" ")
    run_id = job.get({"missed": "missed_run", "skipped": "skipped_for"}.get(kind, "last_run"), "")
    since = int(job.get({"skipped": "skips_since", "stale": "fresh_at"}.get(kind, ""), at))
    skips, dead_alert = (int(job.get(each, 0)) for each in ("skips", "dead_alert"))
    lacks = job.get("round_lacks", "one of its leaders") if "round_since" in job else ""
    return Lapse(kind, job_id, at, now, since, run_id, skips, dead_alert, unreadable, lacks)
