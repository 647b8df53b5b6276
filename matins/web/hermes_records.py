"""Jobs in the shape of Hermes Agent's, for the clients of its API."""

from contextlib import suppress
from typing import Any
from zoneinfo import ZoneInfo

from matins.client.importers.crons import respell
from matins.client.pages import StoredJob
from matins.core.model.rule import CronRule, IntervalRule, OnceRule, Rule
from matins.core.model.run import Run
from matins.core.model.time import MINUTE, moment, parse_duration, rfc3339

_SAME = ("skills", "model", "provider", "base_url", "script", "workdir")
_READ = (*_SAME, "name", "prompt", "context_from", "schedule", "deliver", "toolsets")
_NEVER_SET = dict.fromkeys(("paused_at", "paused_reason", "provider_snapshot", "model_snapshot"))
_STATUSES = {
    "queued": "claimed",
    "running": "running",
    "waiting": "running",
    "ok": "completed",
    "lost": "unknown",
}


def schedule_from(text: str) -> tuple[str, list[str]]:
    """A schedule as Hermes Agent 0.19 reads it, and the notices about that."""
    with suppress(ValueError):
        parse_duration(text)
        return f"in {text}", [f"A bare '{text}' means one time, from now. To repeat, write 'every {text}'."]
    return respell(text, always_or=True)


def record(stored: StoredJob, latest: Run | None) -> dict[str, Any]:
    job, progress = stored.definition, stored.progress
    shown = job.shown(_READ)
    return {name: shown[name] for name in _SAME} | {
        "id": stored.id,
        "name": shown["name"] or stored.id,
        "prompt": shown["prompt"] or "",
        "skill": next(iter(shown["skills"]), None),
        "no_agent": not job.prompt,
        "context_from": shown["context_from"] or None,
        "schedule": _schedule(job.rule, job.timezone) | {"display": shown["schedule"]},
        "schedule_display": shown["schedule"],
        "repeat": {
            "times": 1 if isinstance(job.rule, OnceRule) else job.repeat,
            "completed": progress.completed,
        },
        "state": progress.state,
        "enabled": progress.state == "scheduled",
        "origin": job.origin and job.origin.masked().model_dump(mode="json"),
        "created_at": rfc3339(progress.created_at),
        "next_run_at": progress.next_run_at and rfc3339(progress.next_run_at),
        "last_run_at": progress.last_run_at and rfc3339(progress.last_run_at),
        "last_status": progress.last_status and ("ok" if progress.last_status == "ok" else "error"),
        "last_error": progress.last_error,
        "last_delivery_error": progress.last_delivery_error,
        "deliver": ",".join(shown["deliver"]),
        "enabled_toolsets": shown["toolsets"],
        "latest_execution": latest and _execution(latest),
        "notices": [],
        **_NEVER_SET,
    }


def _schedule(rule: Rule, zone: str) -> dict[str, Any]:
    if isinstance(rule, OnceRule):
        return {"kind": "once", "run_at": rfc3339(moment(rule.at, ZoneInfo(zone)))}
    if isinstance(rule, IntervalRule):
        return {
            "kind": "interval",
            "minutes": rule.every / MINUTE if rule.every % MINUTE else rule.every // MINUTE,
        }
    if isinstance(rule, CronRule) and not (rule.minutes or rule.stride):
        return {"kind": "cron", "expr": rule.cron.removesuffix("s")}
    return {"kind": "other"}


def _execution(run: Run) -> dict[str, Any]:
    return run.model_dump(mode="json", include={"id", "job_id", "started_at", "finished_at", "error"}) | {
        "source": "direct" if run.requested else "builtin",
        "status": _STATUSES.get(run.state, "failed"),
        "claimed_at": rfc3339(run.scheduled_for),
    }
