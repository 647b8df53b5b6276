"""Each job's counts by day, which outlast its runs. `lua/shared/stats.lua` keeps them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from matins.core.model import stats
from matins.core.model.time import DAY, SECOND, moment
from matins.store.repository import Repository


class _Day(NamedTuple):
    runs: int = 0
    ok: int = 0
    failed: int = 0
    missed: int = 0
    skipped: int = 0
    timed: int = 0
    took: int = 0
    longest: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    micros: int = 0


class Stats(Repository):
    def of(self, names: dict[str, str | None], since: int, *, by_day: bool) -> list[stats.Stats]:
        """`names` has the jobs' ids; an empty one stands for all jobs together. The whole day of `since` counts."""
        found = []
        hashes = self._hashes(self._keys.total_stats if "" in names else self._keys.stats, list(names))
        for id, fields in zip(names, hashes, strict=True):
            days = {
                int(day): _Day(*map(int, sums.split()))
                for day, sums in fields.items()
                if int(day) >= since // DAY
            }
            listed = [
                stats.DayStats(day=moment(day * DAY).date(), **_totals([days[day]]))
                for day in sorted(days)
                if by_day
            ]
            found.append(stats.Stats(job_id=id, job_name=names[id], days=listed, **_totals(days.values())))
        return found


def _totals(days: Iterable[_Day]) -> dict[str, Any]:
    columns = list(zip(_Day(), *days, strict=True))
    total = _Day(*map(sum, columns))
    return total._asdict() | {
        "cost": total.micros / 1e6,
        "total_duration": total.took / SECOND,
        "mean_duration": round(total.took / total.timed) / SECOND if total.timed else None,
        "max_duration": max(columns[_Day._fields.index("longest")]) / SECOND if total.timed else None,
    }
