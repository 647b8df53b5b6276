"""Each job's counts by day, which outlast its runs. `lua/shared/stats.lua` keeps them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from matins.core.model import stats
from matins.core.model.time import DAY, SECOND, moment
from matins.store.job_records import StoredJob
from matins.store.repository import Fields, Repository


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
    def of(self, jobs: Sequence[StoredJob], since: int, *, by_day: bool = False) -> list[stats.Stats]:
        """The whole day of `since` counts."""
        return [
            _stats(
                fields,
                since,
                by_day,
                job_id=job.id,
                job_name=job.definition.name,
                tenant=job.definition.tenant,
            )
            for job, fields in zip(
                jobs, self._hashes(self._keys.stats, [job.id for job in jobs]), strict=True
            )
        ]

    def total(self, since: int) -> stats.Stats:
        return _stats(self._hash(self._keys.total_stats), since, True, job_id="", job_name=None)


def _stats(fields: Fields, since: int, by_day: bool, **whose: Any) -> stats.Stats:
    days = {
        int(day): _Day(*map(int, sums.split())) for day, sums in fields.items() if int(day) >= since // DAY
    }
    listed = [
        stats.DayStats(day=moment(day * DAY).date(), **_totals([days[day]])) for day in sorted(days) if by_day
    ]
    return stats.Stats(days=listed, **whose, **_totals(days.values()))


def _totals(days: Iterable[_Day]) -> dict[str, Any]:
    columns = list(zip(_Day(), *days, strict=True))
    total = _Day(*map(sum, columns))
    return total._asdict() | {
        "cost": total.micros / 1e6,
        "total_duration": total.took / SECOND,
        "mean_duration": round(total.took / total.timed) / SECOND if total.timed else None,
        "max_duration": max(columns[_Day._fields.index("longest")]) / SECOND if total.timed else None,
    }
