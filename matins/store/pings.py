"""Jobs that watch work which runs elsewhere."""

from contextlib import suppress
from typing import NamedTuple

from matins.core.model import ids
from matins.core.model.run import Run
from matins.core.model.time import instant, moment
from matins.core.schedule.pings import PingHistory, PingPlan
from matins.store.job_records import StoredJob, encode_due, encode_gap
from matins.store.repository import Repository, text

PING_TOKEN = "ping"  # such a run has no worker, so whoever hears of its end may record it


class OpenRun(NamedTuple):
    started_at: int
    id: str
    rid: str  # its sender's own id for it
    late: str | None  # no ping began it, and it is about to fail with this error


class Pings(Repository):
    def set_secret(self, job_id: str, secret: str, *, replace: bool) -> str | None:
        """The secret that the job then has, or None if it is gone."""
        answer = self._call("pings/set_url", job_id=job_id, secret=secret, replace=replace)
        return text(answer) if answer else None

    def job_id(self, secret: str) -> str | None:
        return text(self._read("HGET", self._keys.pings, secret) or b"") or None

    def open_runs(self, job_id: str) -> list[OpenRun]:
        """Those that have not ended, oldest first."""
        run_ids = self._members(self._keys.parallel + job_id)
        runs = zip(run_ids, self._hashes(self._keys.run, run_ids), strict=True)
        return sorted(
            OpenRun(int(run["started_at"]), id, run.get("rid", ""), run.get("error"))
            for id, run in runs
            if "pinged" in run
        )

    def record(
        self,
        job: StoredJob,
        plan: PingPlan,
        history: PingHistory,
        run: Run | None,
        lease: int = 0,
        rid: str = "",
    ) -> bool:
        """False if the job has changed since it was read. A beat ends `run` once `lease` is over."""
        begun = run and {
            "id": run.id,
            "at": instant(run.scheduled_for),
            "trigger": run.trigger,
            "rid": rid or None,
            "error": plan.late,
            "lease": lease,
        }
        unheard = plan.gap is not None and run is None and job.definition.on_missed != "record"
        return bool(
            self._call(
                "pings/record",
                job_id=job.id,
                job_name=job.definition.name,
                revision=job.revision,
                due=job.due,
                pings=job.pings,
                new_pings=history.model_dump_json(),
                next=encode_due(plan.next),
                over=job.due is not None and plan.next is None,
                gap=encode_gap(job.id, plan.gap),
                alert=unheard,
                run=begun,
                token=PING_TOKEN,
            )
        )


def history_of(job: StoredJob) -> PingHistory:
    with suppress(ValueError):
        return PingHistory.model_validate_json(job.pings)
    return PingHistory()


def new_run(job: StoredJob, occurrence: int | None, now: int) -> Run:
    outside = occurrence is None
    return Run(
        id=ids.requested_run_id(job.id, ids.new_token())
        if outside
        else ids.scheduled_run_id(job.id, occurrence or 0),
        job_id=job.id,
        state="running",
        trigger="ping" if outside else "schedule",
        scheduled_for=moment(occurrence or now),
    )
