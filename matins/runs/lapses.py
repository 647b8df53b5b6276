"""Decides whether a lapse is an incident, and whether its owner is told. It reads and writes nothing."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from matins.core.model.ids import derive
from matins.core.model.incident import Incident, is_cooling
from matins.core.model.job import Definition, Job
from matins.core.model.lapse import Alert, Lapse
from matins.core.model.rule import BoundedRule, OnceRule
from matins.core.model.run import Run
from matins.core.model.time import humanize, millis, moment
from matins.core.settings.model import Policy


@dataclass(frozen=True, slots=True)
class Facts:
    lapse: Lapse
    job: Definition
    record: Job | None  # None if it cannot be read, and `job` is what remains of it
    run: Run | None
    incidents: list[Incident]
    after_outage: bool  # it began while no beat was watching


@dataclass(frozen=True, slots=True)
class Finding:
    """Nothing is wrong unless there is a `text`, which follows the job's name."""

    text: str | None = None
    again: int | None = None  # when to look again


@dataclass(frozen=True, slots=True)
class Verdict:
    incidents: list[Incident]
    again: int | None
    alert: Alert | None = None


def judge(facts: Facts, policy: Policy) -> Verdict:
    lapse, record = facts.lapse, facts.record
    if lapse.kind == "unreadable":
        finding = _unreadable(lapse, policy)
    elif record and lapse.kind in _FINDERS:
        finding = _FINDERS[lapse.kind](facts, record, policy)
    else:  # its job cannot be read now, or it is of a kind that a later release knows
        finding = Finding(again=lapse.now + millis(policy.longest_wait))
    if finding.text is None:
        return Verdict(facts.incidents, finding.again)

    id, now = derive(lapse.job_id, lapse.kind, "")[:12], moment(lapse.now)
    last = next((each for each in facts.incidents if each.id == id), None)
    last = last if last and (not last.closed_at or now - last.closed_at < policy.cooldown) else None
    old = None if last is None or last.closed_at else last
    last_word = lapse.kind == "missed" and record is not None and record.state == "completed"
    quiet = old and (old.acknowledged or is_cooling(old, now, policy.cooldown, lapse.dead_alert))
    alerts = last_word or not quiet
    incident = Incident(
        id=id,
        job_id=lapse.job_id,
        job_name=facts.job.name,
        kind=lapse.kind,
        error=f"It {finding.text}"[:500],
        run_id=lapse.run_id,
        count=max(lapse.skips, 1)
        if lapse.kind == "skipped"
        else old.count + (lapse.kind in ("missed", "unpaired"))
        if old
        else 1,
        opened_at=old.opened_at if old else now,
        last_seen_at=now,
        alerted_at=old.alerted_at if old and not alerts else now,
        acknowledged=bool(old and old.acknowledged),
        openings=last.openings + (old is None) if last else 1,
        summarized=old.summarized if old else lapse.kind == "missed" or facts.after_outage,
    )
    alert = Alert(
        job_id=lapse.job_id,
        job_name=facts.job.name,
        kind=lapse.kind,
        run_id=lapse.run_id,
        text=finding.text,
        reminder=_reminder(facts.job, record) if lapse.kind == "missed" else None,
    )
    incidents = [*(each for each in facts.incidents if each.id != id), incident]
    return Verdict(incidents, finding.again, alert if alerts else None)


def _missed(facts: Facts, record: Job, policy: Policy) -> Finding:
    if (run := facts.run) is None:
        return Finding()
    first, last = (_shown(each or run.scheduled_for, facts.job) for each in (run.scheduled_for, run.until))
    which = f"its time, {first}" if run.count == 1 else f"{run.count:,} times, from {first} to {last}"
    if facts.job.expect_ping:
        return Finding(f"had no ping for {which}. {run.error}")
    return Finding(f"missed {which}.\n{run.error} To run it now: matins run {record.id}")


def _skipped(facts: Facts, record: Job, policy: Policy) -> Finding:
    lapse, job, wait = facts.lapse, facts.job, millis(policy.longest_wait)
    # That no worker takes its run has been told, and is the cause.
    stalled = any(each.kind == "dispatch" and not each.closed_at for each in facts.incidents)
    if not lapse.skips or job.max_skips == 0 or stalled or record.state != "scheduled":
        return Finding()
    if job.max_skips is None and lapse.now < lapse.since + wait:
        return Finding(again=lapse.since + wait)
    span = humanize(max(lapse.now - lapse.since, 0))
    if job.overlap == "replace":
        text = (
            f"never finishes: {lapse.skips:,} runs in a row were replaced by the next, in {span}.\n"
            "Give it a longer interval, or another --overlap."
        )
    elif facts.run and facts.run.wake_at:
        text = (
            f"has skipped {lapse.skips:,} times in a row, since a run sleeps until {_shown(facts.run.wake_at, job)}.\n"
            "If that is as it should be, give the job --max-skips 0, or --overlap allow."
        )
    else:
        text = (
            f"has skipped {lapse.skips:,} times in a row, in {span}, since an earlier run has not ended.\n"
            f"If that one hangs, end it: matins cancel {lapse.run_id}"
        )
    return Finding(text, lapse.now + min(wait, millis(policy.cooldown)))


def _stale(facts: Facts, record: Job, policy: Policy) -> Finding:
    lapse, job = facts.lapse, facts.job
    if not job.stale_after or (record.state == "completed" and record.last_status == "ok"):
        return Finding()
    span = millis(job.stale_after)
    since = max(lapse.since, job.rule.start or 0) if isinstance(job.rule, BoundedRule) else lapse.since
    since = max(since, job.rule.at) if isinstance(job.rule, OnceRule) else since
    if lapse.now < since + span:
        return Finding(again=since + span)
    if record.state != "scheduled":
        why = f"It is {record.state}."
    else:
        why = (
            f"Its last run ended as {record.last_status}."
            if record.last_status
            else "No run of it has ended."
        )
    text = f"has had no success for {humanize(lapse.now - since)}.\n{why} For more: matins runs {record.id}"
    # Of a job that is not meant to fire, once is enough.
    return Finding(
        text, lapse.now + min(span, millis(policy.cooldown)) if record.state == "scheduled" else None
    )


def _unreadable(lapse: Lapse, policy: Policy) -> Finding:
    if not lapse.unreadable:
        return Finding()
    text = (
        f"does not fire, since its record cannot be read: {lapse.unreadable}.\n"
        f"Upgrade Matins if a later version wrote it, or remove it: matins remove {lapse.job_id}"
    )
    return Finding(text, lapse.now + millis(min(policy.longest_wait, policy.cooldown)))


def _unpaired(facts: Facts, record: Job, policy: Policy) -> Finding:
    if not facts.lapse.lacks or record.state == "paused":
        return Finding()
    wait = humanize(millis(facts.job.after_wait))
    return Finding(
        f"did not run, since {facts.lapse.lacks} did not end within {wait} of its other leaders.\n"
        "What they had handed on is dropped. To allow longer, raise its --after-wait."
    )


_FINDERS = {"unpaired": _unpaired, "missed": _missed, "skipped": _skipped, "stale": _stale}


def _reminder(job: Definition, record: Job | None) -> str | None:
    """The record's text, in which secrets are masked."""
    rule = job.rule.rule if isinstance(job.rule, BoundedRule) else job.rule
    text = record and isinstance(rule, OnceRule) and (record.message or record.prompt or record.command)
    return text[:1500] if text else None


def _shown(at: datetime, job: Definition) -> str:
    return f"{at.astimezone(ZoneInfo(job.timezone)):%a %Y-%m-%d %H:%M:%S %Z}".replace(":00 ", " ")
