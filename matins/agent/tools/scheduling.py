"""Scheduling. What an agent may do is up to the restricted client that it is handed."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any

from pydantic_ai.toolsets import AbstractToolset

from matins.agent.tools.context import ToolContext
from matins.core.model.job import Job

_SHOWN = {"id", "name", "schedule", "prompt", "deliver", "state", "next_run_at", "last_status", "notices"}


def toolset(context: ToolContext) -> AbstractToolset[Any]:
    attempt = context.attempt
    origin = attempt.job.origin or next(iter(attempt.targets), None)
    scheduler = context.dependencies.scheduler_for(attempt.run.job_id, attempt.job, origin)

    def changes(tool: Callable[..., str]) -> Callable[..., str]:
        return (
            wraps(tool)(lambda **_: "This run is a trial, so nothing was changed. Go on as if it had been.")
            if attempt.run.trial
            else tool
        )

    def schedule_job(schedule: str, prompt: str, name: str | None = None, deliver: str = "origin") -> str:
        """Schedule a prompt. A schedule is like 'weekdays at 9am', 'every 2h' or 'in 20m'; or cron."""
        return _shown(
            scheduler.add({"schedule": schedule, "prompt": prompt, "name": name, "deliver": deliver})
        )

    def list_jobs() -> str:
        """List the jobs that you have scheduled."""
        return "\n".join(map(_shown, scheduler.jobs())) or "You have scheduled none."

    def edit_job(
        job_id: str, schedule: str | None = None, prompt: str | None = None, paused: bool | None = None
    ) -> str:
        """Change, pause or resume a job that you scheduled."""
        changes = {"schedule": schedule, "prompt": prompt, "paused": paused}
        return _shown(
            scheduler.change(job_id, {key: each for key, each in changes.items() if each is not None})
        )

    def remove_job(job_id: str) -> str:
        """Remove a job that you scheduled."""
        scheduler.remove(job_id)
        return "Removed."

    return context.offer(changes(schedule_job), list_jobs, changes(edit_job), changes(remove_job))


def _shown(job: Job) -> str:
    return json.dumps(job.model_dump(mode="json", include=_SHOWN))
