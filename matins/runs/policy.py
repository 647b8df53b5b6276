"""One pure function both plans the retry and decides on the notice, so that the two cannot disagree."""

import math
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal
from zoneinfo import ZoneInfo

from matins.core.model.causes import cause_first
from matins.core.model.ids import derive
from matins.core.model.incident import ABOUT_DELIVERY, Incident, is_cooling, signature
from matins.core.model.job import Definition, JobState
from matins.core.model.run import FAILED, HOLDING_FAULTS, MODEL_FAULTS, Result, Run
from matins.core.model.time import DAY, HOUR, MINUTE, SECOND, humanize, instant, millis, moment
from matins.core.schedule.line import occurrences
from matins.core.schedule.timeline import timeline
from matins.core.settings import Settings

MOST_INCIDENTS = 10  # for one job; any further signatures share one
_FLAPPING = 3  # openings
_DENSE = 15 * MINUTE
_LONGEST_BACKOFF, _LONGEST_HOLD = HOUR, 35 * DAY


@dataclass(frozen=True, slots=True)
class PolicyInput:
    now: int
    job: Definition
    run: Run
    result: Result
    incidents: list[Incident]
    state: JobState | None = "scheduled"  # None if the job has been removed
    next_occurrence: int | None = None
    failures: int = 0  # in a row, before this run
    failures_before_resume: int = 0  # of those
    failing: bool = False  # the job's latest attempt before this one failed
    dead_alert: int = 0  # when the job's latest alert that never arrived was made
    final: bool = False  # whatever the policy says, this run is not tried again


@dataclass(frozen=True, slots=True)
class Retry:
    at: int
    counter: Literal["provider_retries", "retries", "recoveries"]


@dataclass(frozen=True, slots=True)
class Decision:
    incidents: list[Incident]
    retry: Retry | None = None
    hold_until: int | None = None
    pause: bool = False
    alert: list[str] | None = None  # send the failure notice, with these remarks
    recovered: str | None = None  # send this notice


def decide(facts: PolicyInput, settings: Settings) -> Decision:
    if facts.run.is_aside:  # someone waits for it, so each failure is told
        return Decision(facts.incidents, alert=[] if facts.result.state in FAILED else None)
    if facts.result.state == "ok":
        return _succeeded(facts, settings)
    if facts.result.state not in FAILED:
        return Decision(without_stall(facts.incidents, facts.now))
    holding = facts.result.fault in HOLDING_FAULTS
    if not holding and (retry := _retry(facts, settings)):
        return Decision(facts.incidents, retry=retry)  # the only case in which a notice waits
    if not any(each.kind == "dispatch" and each.openings >= _FLAPPING for each in facts.incidents):
        facts = replace(facts, incidents=without_stall(facts.incidents, facts.now))  # a worker did take it
    if holding:
        return _held(facts, settings)
    return _failed(facts, settings, Decision(facts.incidents), [])


def stalled(facts: PolicyInput, settings: Settings) -> Decision:
    """A run that no worker takes. It stays queued, and is an incident like any other."""
    incidents, alert = _noted(facts, settings, insist=False)
    return Decision(incidents, alert=[] if alert else None)


def without_stall(incidents: list[Incident], now: int) -> list[Incident]:
    """With the incident closed that says that no worker takes the job's runs."""
    return [
        each.model_copy(update={"closed_at": each.closed_at or moment(now)})
        if each.kind == "dispatch"
        else each
        for each in incidents
    ]


def _succeeded(facts: PolicyInput, settings: Settings) -> Decision:
    if not facts.incidents:
        return Decision([])
    now, cooldown = moment(facts.now), settings.policy.cooldown
    known = _remembered(facts, settings)
    was_open = [each for each in known if not each.closed_at and each.kind not in ABOUT_DELIVERY]
    # A run that stopped at its gate says nothing about the model, and a job that keeps failing on and off
    # has recovered only once it has stayed well.
    stays = [
        each
        for each in was_open
        if (facts.result.gated and each.kind in (*MODEL_FAULTS, "budget"))
        or (each.openings >= _FLAPPING and abs(now - each.last_seen_at) < cooldown)
    ]
    incidents = [
        each if each in stays or each not in was_open else each.model_copy(update={"closed_at": now})
        for each in known
    ]
    if stays or not any(each.alerted_at and not each.summarized for each in was_open):
        return Decision(incidents)
    span = humanize(facts.now - min(instant(each.opened_at) for each in was_open))
    return Decision(
        incidents, recovered=f"Job '{facts.job.name or facts.run.job_id}' works again, after {span}."
    )


def _remembered(facts: PolicyInput, settings: Settings) -> list[Incident]:
    """A closed incident is kept for one cooldown, in case it comes back."""
    since = moment(facts.now) - settings.policy.cooldown
    return [each for each in facts.incidents if not each.closed_at or each.closed_at > since]


def _retry(facts: PolicyInput, settings: Settings) -> Retry | None:
    run, result, ladder = facts.run, facts.result, settings.agent.unreachable_ladder
    # Whoever asked for a manual run is waiting for its answer. A follower's next run cannot be foreseen,
    # so it counts as frequent once a second run meets the same outage.
    manual, second = run.requested, run.trigger == "after" and facts.failing and run.attempt == 1
    options = []
    soon = result.fault == "unreachable" and (result.wait or 0) <= _LONGEST_BACKOFF
    if soon and not (run.has_side_effects or manual or second) and run.provider_retries < len(ladder):
        options.append(
            Retry(facts.now + max(millis(ladder[run.provider_retries]), result.wait or 0), "provider_retries")
        )
    if run.retries < facts.job.retries:
        backoff = min(millis(settings.policy.retry_backoff) * 2**run.retries, _LONGEST_BACKOFF)
        options.append(Retry(facts.now + backoff, "retries"))
    # A retry yields to the next occurrence, or a frequent job could fail for hours with its notice held back.
    deadline = math.inf if manual or facts.next_occurrence is None else facts.next_occurrence
    return next((each for each in options if each.at < deadline and _may_run_again(facts)), None)


def _may_run_again(facts: PolicyInput) -> bool:
    paused = facts.state == "paused" and not facts.run.requested
    return not (facts.final or paused or facts.state is None or facts.result.state == "lost")


def _held(facts: PolicyInput, settings: Settings) -> Decision:
    run, wait = facts.run, facts.result.wait
    until = facts.now + min(
        max(millis(settings.agent.quota_hold) if wait is None else wait, SECOND), _LONGEST_HOLD
    )
    first_time = not any(each.kind == facts.result.fault and not each.closed_at for each in facts.incidents)
    wanted = run.waits_out_holds or (first_time and not run.requested and _sparse(facts, until))
    recover = wanted and _may_run_again(facts) and not run.has_side_effects
    shown = f"{moment(until, ZoneInfo(facts.job.timezone)):%a %Y-%m-%d %H:%M %Z} (in {humanize(until - facts.now)})"
    then = ", and this run is tried again then." if run.waits_out_holds else ", and runs once then."
    remark = f"The job is held until {shown}" + (then if recover else ".")
    planned = Decision(facts.incidents, Retry(until, "recoveries") if recover else None, hold_until=until)
    return _failed(facts, settings, planned, [remark] if recover or facts.state == "scheduled" else [])


def _sparse(facts: PolicyInput, until: int) -> bool:
    """Whether the schedule would leave the job idle for long after its hold. Spans are elapsed time."""
    if facts.next_occurrence is None:
        return True
    coming = list(islice(occurrences(timeline(facts.job.rule, facts.job.timezone), until - 1), 2))
    if len(coming) < 2:
        return not coming
    period = coming[1] - coming[0]
    return period > _DENSE and coming[0] - until > period / 2


def _failed(facts: PolicyInput, settings: Settings, planned: Decision, remarks: list[str]) -> Decision:
    job, job_id = facts.job, facts.run.job_id
    limit = job.pause_after or settings.policy.pause_after
    in_a_row = facts.failures + 1
    since_resume = in_a_row - facts.failures_before_resume
    pause = bool(limit and since_resume >= limit) and facts.state == "scheduled" and not planned.retry
    last_word = facts.state in ("completed", None) and not planned.retry and not facts.run.requested
    incidents, alert = _noted(facts, settings, insist=pause or last_word)

    if facts.run.attempt > 1 and facts.result.state != "lost":
        remarks.append(f"That was attempt {facts.run.attempt}.")
    if any(each.run_id == facts.run.id and each.openings >= _FLAPPING for each in incidents):
        cooldown = humanize(millis(settings.policy.cooldown))
        remarks.append(
            f"It keeps failing on and off, so it counts as recovered only after {cooldown} of success."
        )
    if job.pinned and settings.agent.fallback and facts.result.fault in MODEL_FAULTS:
        remarks.append(
            f"The job is pinned to its model, so no fallback was tried. To allow one: matins edit {job_id} --unpin"
        )
    if pause:
        remarks.append(
            f"After {since_resume} failures in a row the job is paused. To go on: matins resume {job_id}"
        )
    elif in_a_row > 1:
        remarks.append(f"It has failed {in_a_row} times in a row.")
    return replace(planned, incidents=incidents, pause=pause, alert=remarks if alert else None)


def _noted(facts: PolicyInput, settings: Settings, *, insist: bool) -> tuple[list[Incident], bool]:
    """The incidents with this failure counted, and whether its owner is to be told."""
    run, result, now = facts.run, facts.result, moment(facts.now)
    kind, error = result.fault or result.state, result.error or ""
    # An outage shows many faces, and is one incident.
    id = derive(run.job_id, kind, signature(error) if result.fault in (None, "model") else "")[:12]
    known = {each.id: each for each in _remembered(facts, settings)}
    if id not in known and len(known) >= MOST_INCIDENTS:
        id = derive(run.job_id, "others")[:12]
    last = known.get(id)
    old = None if last is None or last.closed_at else last
    cooling = old and is_cooling(old, now, settings.policy.cooldown, facts.dead_alert)
    alert = insist or not (cooling or (old and old.acknowledged))
    known[id] = Incident(
        id=id,
        job_id=run.job_id,
        job_name=facts.job.name,
        kind=kind,
        error=cause_first(error)[:500],
        run_id=run.id,
        count=old.count + (kind != "dispatch" or old.run_id != run.id) if old else 1,
        opened_at=old.opened_at if old else now,
        last_seen_at=now,
        alerted_at=now if alert or not old else old.alerted_at,
        acknowledged=bool(old and old.acknowledged),
        openings=last.openings + (old is None) if last else 1,
    )
    return list(known.values()), alert
