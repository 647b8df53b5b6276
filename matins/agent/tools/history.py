"""Reading how the jobs have fared. It changes nothing."""

import json
from collections.abc import Iterable
from functools import partial
from typing import Any

from pydantic import BaseModel
from pydantic_ai.toolsets import AbstractToolset

from matins.agent.tools.context import ToolContext
from matins.core.model.run import RunState

_MOST = 100
_OF_A_RUN = {
    "id",
    "job_id",
    "job_name",
    "state",
    "scheduled_for",
    "finished_at",
    "error",
    "count",
    "silent",
    "trial",
    "cost",
}


def toolset(context: ToolContext) -> AbstractToolset[Any]:
    history, read = context.dependencies.history_for(context.attempt.job.tenant), context.attempt.call_store

    def job_overview(since: str = "7d") -> str:
        """Each job's runs, failures, time and cost, in whole UTC days. `since` is like 24h, 7d or 2027-01-04."""
        found = sorted(
            read(partial(history.stats, since=since)),
            key=lambda each: (-each.failed - each.missed, -each.runs),
        )
        return _listed(found, exclude={"days"})

    def list_runs(job: str | None = None, since: str = "24h", state: RunState | None = None) -> str:
        """The latest runs that are still kept, of one job or of all, newest first."""
        return _listed(
            read(partial(history.runs, job, state=state, since=since, limit=_MOST + 1)), include=_OF_A_RUN
        )

    def read_run_output(run_id: str) -> str:
        """What a run printed."""
        said = read(partial(history.output, run_id))
        stderr = f"\n\nOn stderr:\n{said.stderr}" if said.stderr else ""
        return said.output + stderr or "It printed nothing."

    def list_incidents() -> str:
        """What is wrong now."""
        return _listed(
            read(history.incidents),
            include={"job_id", "job_name", "kind", "error", "run_id", "count", "opened_at"},
        )

    return context.offer(job_overview, list_runs, read_run_output, list_incidents)


def _listed(records: Iterable[BaseModel], **fields: Any) -> str:
    lines = [
        json.dumps(each.model_dump(mode="json", exclude_none=True, **fields), ensure_ascii=False)
        for each in records
    ]
    if len(lines) > _MOST:
        lines[_MOST:] = [f"[Only the first {_MOST} are shown.]"]
    return "\n".join(lines) or "There are none."
