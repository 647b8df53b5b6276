"""Builds the entries of a finished run."""

from collections.abc import Mapping
from typing import Any

from matins import context
from matins.adapters.base import Adapter, Route
from matins.errors import InputError
from matins.model import ids
from matins.model.entry import Message, NewEntry
from matins.model.job import Definition
from matins.model.run import FAILED, Result, Run
from matins.model.secrets import mask_urls
from matins.model.silence import is_silent
from matins.model.target import Target
from matins.model.time import millis, rfc3339
from matins.results.routing import Router
from matins.settings import Settings

# The platform of a target that could be resolved when its job was made, and now cannot.
UNRESOLVED = "unresolved"

_QUOTED_OUTPUT = 1500


class Composer:
    def __init__(self, settings: Settings, adapters: Mapping[str, Adapter], router: Router) -> None:
        self._settings, self._adapters, self._router = settings, adapters, router

    def targets(self, job: Definition) -> list[Target]:
        """A target that no longer resolves is kept as such, so that its result is not dropped in silence."""
        found: list[Target] = []
        for text in job.deliver:
            try:
                found += self._router.resolve(text)
            except InputError:
                found.append(Target(platform=UNRESOLVED, chat_id=text))
        return list(dict.fromkeys(found))

    def variables(self, job: Definition, run: Run, target: Target | None) -> dict[str, str]:
        """What a run, or a send of its result, knows about itself."""
        values = {
            "MATINS_JOB_ID": run.job_id,
            "MATINS_JOB_NAME": job.name or run.job_id,
            "MATINS_RUN_ID": run.id,
            "MATINS_ATTEMPT": str(run.attempt),
            "MATINS_SCHEDULED_FOR": rfc3339(run.scheduled_for),
        }
        for role, place in (("DELIVER", target), ("ORIGIN", job.origin)):
            values |= {f"MATINS_{role}_{name.upper()}": value or "" for name, value in place or ()}
        return context._complete(values)

    def entries(self, job: Definition, run: Run, result: Result) -> list[NewEntry]:
        failed = result.state in FAILED
        if not failed and (result.state != "ok" or is_silent(result.output)):
            return []
        wrap = self._settings.delivery.wrap_response
        heading = f"Cronjob Response: {job.name or run.job_id}\n(job_id: {run.job_id})\n-------------\n\n"
        return [
            self._entry(
                run,
                "result",
                Message(
                    type="run.failed" if failed else "run.finished",
                    target=target,
                    heading=heading if wrap else "",
                    body=_failure_notice(job, run, result) if failed else result.output.strip("\r\n"),
                    markdown=result.markdown and not failed,
                    metadata=_metadata(job, run, result, target),
                    context=self.variables(job, run, target),
                ),
            )
            for target in self.targets(job)
        ]

    def _entry(self, run: Run, which: str, message: Message) -> NewEntry:
        target = message.target
        adapter = self._adapters.get(target.platform)
        route = adapter.route(target, run.job_id) if adapter else Route(f"{target} {run.job_id}", UNRESOLVED)
        return NewEntry(
            id=ids.entry_id(run.id, str(target), which),
            lane=ids.derive("lane", route.lane),
            endpoint=ids.derive("endpoint", route.endpoint),
            ladder=[millis(rung) for rung in self._settings.delivery.ladder],
            message=message,
        )


def _failure_notice(job: Definition, run: Run, result: Result) -> str:
    paragraphs = [f"Job '{job.name or run.job_id}' failed. {result.error}"]
    if output := result.output.strip("\r\n"):
        cut = "…" if len(output) > _QUOTED_OUTPUT else ""
        paragraphs.append(f"Output:\n{cut}{output[-_QUOTED_OUTPUT:]}")
    return "\n\n".join([*paragraphs, f"For more: matins output {run.id}"])


def _metadata(job: Definition, run: Run, result: Result, target: Target) -> dict[str, Any]:
    cron = {
        "job_id": run.job_id,
        "job_name": job.name or run.job_id,
        "schedule": job.schedule,
        "deliver": [mask_urls(text) for text in job.deliver],
        "origin": job.origin and job.origin.model_dump(),
        "status": "ok" if result.state == "ok" else "error",
        "ran_at": rfc3339(run.started_at or run.scheduled_for),
        "run_id": run.id,
        "response_id": result.response_id,
        "session_id": result.session_id,
    }
    thread = {"thread_id": target.thread_id} if target.thread_id else {}
    return thread | {"cron": {name: value for name, value in cron.items() if value is not None}}
