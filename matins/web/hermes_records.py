"""Jobs in the shape of Hermes Agent's, for the clients of its API."""

from contextlib import suppress
from typing import Any
from zoneinfo import ZoneInfo

from matins.client.importers.crons import respell
from matins.core.model.job import Job
from matins.core.model.rule import CronRule, IntervalRule, OnceRule, Rule
from matins.core.model.run import Run
from matins.core.model.time import MINUTE, moment, parse_duration, rfc3339

_SAME = {
    *("id", "skills", "model", "provider", "base_url", "script", "repeat", "state", "origin", "workdir"),
    *("created_at", "next_run_at", "last_run_at", "last_error", "last_delivery_error", "notices"),
}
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


def record(job: Job, rule: Rule, latest: Run | None) -> dict[str, Any]:
    return job.model_dump(mode="json", include=_SAME) | {
        "name": job.name or job.id,
        "prompt": job.prompt or "",
        "skill": next(iter(job.skills), None),
        "no_agent": not job.prompt,
        "context_from": job.context_from or None,
        "schedule": _schedule(job, rule) | {"display": job.schedule},
        "schedule_display": job.schedule,
        "enabled": job.state == "scheduled",
        "last_status": job.last_status and ("ok" if job.last_status == "ok" else "error"),
        "deliver": ",".join(job.deliver),
        "enabled_toolsets": job.toolsets,
        "latest_execution": latest and _execution(latest),
        **dict.fromkeys(("paused_at", "paused_reason", "provider_snapshot", "model_snapshot")),
    }


def _schedule(job: Job, rule: Rule) -> dict[str, Any]:
    if isinstance(rule, OnceRule):
        return {"kind": "once", "run_at": rfc3339(moment(rule.at, ZoneInfo(job.timezone)))}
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
