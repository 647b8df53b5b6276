"""What went wrong lately with jobs that have no open incident."""

from typing import Any

from matins.core.model.causes import cause_first
from matins.core.model.incident import Incident
from matins.core.model.status import Setback
from matins.core.model.time import DAY, moment
from matins.store.repository import Repository, text

_REACH = 500


class Setbacks(Repository):
    def of_last_day(self) -> list[Setback]:
        """Newest first."""
        rows = self._call(
            "reads/setbacks", span=DAY, reach=_REACH, failures=self._keys.failures, closed=self._keys.closed
        )
        found = self._ours(list(map(_setback, rows)), lambda each: each.job_id)
        return sorted(found, key=lambda each: each.at, reverse=True)


def _setback(row: list[Any]) -> Setback:
    job_id, name, run_id, error, closed = map(text, row[:5])
    at, count, over = row[5:]
    if closed:
        incident = Incident.model_validate_json(closed)
        name, run_id, error = incident.job_name or "", incident.run_id, incident.error
    return Setback(
        job_id=job_id,
        job_name=name or None,
        run_id=run_id,
        error=cause_first(error).partition("\n\n")[0][:500],
        at=moment(at),
        count=max(count, 1),
        over=bool(over),
    )
