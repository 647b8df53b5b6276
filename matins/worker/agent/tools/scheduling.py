"""Scheduling. An agent sees and changes only the jobs that it made, within the trust rule."""

import json
from functools import partial
from itertools import pairwise
from typing import Any

from pydantic_ai.toolsets import AbstractToolset

from matins.client import Matins
from matins.client.trust import Untrusted, harmless
from matins.errors import InputError, NotFoundError
from matins.model.job import LIMITS, PINS, Job
from matins.model.time import MINUTE, instant
from matins.model.values import granted
from matins.schedule.timing import preview
from matins.store.job_records import StoredJob
from matins.worker.agent.tools.kit import Kit

_MOST_JOBS = 20
_SHORTEST = 5 * MINUTE  # nobody is there to notice an agent that schedules itself into a loop
_SHOWN = {"id", "name", "schedule", "prompt", "deliver", "state", "next_run_at", "last_status", "notices"}


def toolset(kit: Kit) -> AbstractToolset[Any]:
    attempt, store, owner = kit.attempt, kit.attempt.backend.store, kit.attempt.run.job_id
    client = Matins._using(attempt.backend)
    untrusted, parent = Untrusted(client), attempt.job
    # Its jobs can do no more than it can, and spend the same budget.
    inherited = {
        name: getattr(parent, name) for name in (*PINS, *LIMITS, "timezone", "pool", "concurrency_group")
    }
    own = granted(parent.toolsets, attempt.backend.settings.agent.toolsets)
    inherited |= {
        "toolsets": harmless(own),
        "made_by": owner,
        "origin": parent.origin or next(iter(attempt.targets), None),
    }

    def check_pace(schedule: str) -> None:
        coming = preview({"schedule": schedule}, parent.timezone, client._now(), 100).times
        if any(instant(later) - instant(earlier) < _SHORTEST for earlier, later in pairwise(coming)):
            raise InputError("Only a job's owner may run it more often than every 5 minutes.")

    def mine() -> list[Job]:
        made = list(attempt.patiently(partial(store.memory.recall, owner, "made")))
        found = [each.record for each in store.jobs.get_many(made) if isinstance(each, StoredJob)]
        for gone in set(made) - {job.id for job in found}:
            store.memory.remember(owner, "made", gone, "")
        return found

    def one_of_mine(job_id: str) -> str:
        if job_id not in [job.id for job in mine()]:
            raise NotFoundError(f"You made no job with the id {job_id}. list_jobs shows yours.")
        return job_id

    def shown(job: Job) -> str:
        return json.dumps(job.model_dump(mode="json", include=_SHOWN))

    def schedule_job(schedule: str, prompt: str, name: str | None = None, deliver: str = "origin") -> str:
        """Schedule a prompt. A schedule is like 'weekdays at 9am', 'every 2h' or 'in 20m'; or cron."""
        if len(mine()) >= _MOST_JOBS:
            raise InputError(f"You already have {_MOST_JOBS} jobs. Remove one first.")
        check_pace(schedule)
        job = untrusted.add(
            {"schedule": schedule, "prompt": prompt, "name": name, "deliver": deliver}, inherited
        )
        attempt.patiently(partial(store.memory.remember, owner, "made", job.id, "1"))
        return shown(job)

    def list_jobs() -> str:
        """List the jobs that you have scheduled."""
        return "\n".join(map(shown, mine())) or "You have scheduled none."

    def edit_job(
        job_id: str, schedule: str | None = None, prompt: str | None = None, paused: bool | None = None
    ) -> str:
        """Change, pause or resume a job that you scheduled."""
        changes = {"schedule": schedule, "prompt": prompt, "paused": paused}
        if schedule:
            check_pace(schedule)
        return shown(
            untrusted.edit(
                one_of_mine(job_id), {key: each for key, each in changes.items() if each is not None}
            )
        )

    def remove_job(job_id: str) -> str:
        """Remove a job that you scheduled."""
        client.remove(one_of_mine(job_id))
        return "Removed."

    return kit.offer(schedule_job, list_jobs, edit_job, remove_job)
