"""Runs that happen elsewhere: a ping begins or ends one, and a beat ends one that no ping does."""

from dataclasses import dataclass, replace
from typing import Literal

from matins.core.errors import BusyError
from matins.core.model.ids import derive
from matins.core.model.run import MAX_OUTPUT, Result, Run
from matins.core.model.secrets import Masker
from matins.core.model.time import MINUTE, format_duration, instant, millis
from matins.core.schedule.pings import PingHistory, PingPlan, offset_of, plan_end, plan_ping
from matins.runs.capture import shortened
from matins.runs.finishing import Finisher
from matins.store import Store
from matins.store.job_records import StoredJob
from matins.store.leases import Lease
from matins.store.pings import PING_TOKEN, OpenRun, history_of, new_run

_REPEATED_WITHIN = 2 * MINUTE  # `curl --retry 5` is done by then
_MOST_OPEN = 100


@dataclass(frozen=True, slots=True)
class Ping:
    signal: Literal["start", "success", "fail"]
    exit_code: int | None = None
    rid: str = ""  # the sender's id for its run, which pairs a start with its end
    body: str = ""


def receive_ping(store: Store, finisher: Finisher, masker: Masker, job_id: str, ping: Ping) -> None:
    for _ in range(100):  # a beat, an edit or another ping may get in between
        job = store.jobs.get(job_id)
        if job is None or _receive(store, finisher, masker, job, ping):
            return
    raise BusyError("Too many pings came at once. Send it again.")


def end_unheard_run(store: Store, finisher: Finisher, lease: Lease, run: Run) -> None:
    """Its lease is over: either no ping came at all, or none since its start."""
    if (job := store.jobs.get(run.job_id)) is None or not job.definition.expect_ping:
        store.runs.finish_alone(lease, Result("cancelled", error="Its job no longer expects pings."))
        return
    timeout = millis(job.definition.timeout)
    left = instant(run.started_at or run.scheduled_for) + timeout - store.now()
    if not run.error and left > 0:
        store.leases.renew("run", [lease], left)
        return
    cause = f"It began, and no ping told of its end in {format_duration(timeout)}. To allow longer, raise --timeout."
    cause += " Matins was down for part of that time, and may have missed the ping." * (left < -MINUTE)
    result = Result("error", error=run.error) if run.error else Result("timeout", error=cause)
    finisher.finish_run(lease, run, job.definition, result, only_if_expired=True)


def _receive(store: Store, finisher: Finisher, masker: Masker, job: StoredJob, ping: Ping) -> bool:
    now, history, open_runs = store.now(), history_of(job), store.pings.open_runs(job.id)
    if late := next((each for each in open_runs if each.late), None):  # it must not end after this ping's run
        _end(store, finisher, job, late.id, Result("error", error=late.late))
        return False
    begun = _begun(open_runs, ping)
    digest = derive(ping.signal, ping.exit_code, ping.rid, ping.body)
    plan = plan_ping(job.id, job.definition, job.due, now)
    recent = abs(now - history.last_at) < _REPEATED_WITHIN
    if ping.signal == "start":
        known = begun or (recent and ping.rid and ping.rid == history.ended_rid)
        if (known and (ping.rid or plan.occurrence is None)) or len(open_runs) >= _MOST_OPEN:
            return True
        begun = None
    elif recent and digest == history.last and (begun or ping.rid or plan.occurrence is None):
        return True

    update: dict[str, object] = {"last": digest, "last_at": now}
    update |= {"ended_rid": ping.rid} if ping.signal != "start" else {}
    run = None if begun else new_run(job, plan.occurrence, now)
    if begun:
        plan = plan_end(job.id, job.definition, job.due, now)
    else:
        update["offsets"] = _offsets(job, history, plan, now)
    timeout = millis(job.definition.timeout)
    if not store.pings.record(job, plan, history.model_copy(update=update), run, timeout, ping.rid):
        return False
    if ping.signal != "start":
        _end(store, finisher, job, run.id if run else begun or "", _result(job, ping, masker))
    return True


def _end(store: Store, finisher: Finisher, job: StoredJob, run_id: str, result: Result) -> None:
    if run := store.runs.get(run_id):
        finisher.finish_run(Lease(run_id, PING_TOKEN), run, job.definition, result)


def _begun(open_runs: list[OpenRun], ping: Ping) -> str | None:
    """The newest open run that this ping may be about."""
    fitting = (run.id for run in reversed(open_runs) if run.rid == ping.rid or not (run.rid and ping.rid))
    return next(fitting, None)


def _offsets(job: StoredJob, history: PingHistory, plan: PingPlan, now: int) -> list[int]:
    offset = offset_of(job.definition, now) if plan.occurrence is None else None
    return [] if offset is None else [*history.offsets[-2:], offset]


def _result(job: StoredJob, ping: Ping, masker: Masker) -> Result:
    output = shortened(masker.values(ping.body), MAX_OUTPUT)
    if ping.signal == "fail":
        cause = f"It exited with code {ping.exit_code}." if ping.exit_code else "Its ping reported a failure."
        return Result("error", output, error=cause, exit_code=ping.exit_code)
    result = Result("ok", output, exit_code=ping.exit_code)
    if result.is_silent and not job.definition.silence:
        return Result("error", output, error="Its ping had nothing to say, and the job has --no-silence.")
    if job.backlog == "full" and not result.is_silent:  # we cannot hold work that runs elsewhere
        note = "This was not sent, because too many of the job's results are undelivered.\n"
        return replace(result, silent=True, stderr=note)
    return result
