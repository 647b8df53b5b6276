"""Checks of options that take a library or a file. The worker makes them again, so a slim client may skip them."""

import os
from contextlib import suppress
from pathlib import Path

from matins.core.errors import InputError, about_field
from matins.core.model.job import FOLLOWING, Definition
from matins.core.model.values import several
from matins.core.settings import Settings
from matins.core.settings.celery import chosen_app
from matins.runs.environment import file_variables


def check_options(job: Definition, changed: set[str]) -> None:
    named = several(job.after)
    if changed & FOLLOWING.keys() and len([*named, *job.after_done, *job.after_failure]) > len(job.leaders):
        raise InputError(
            "It follows one job in two ways. For any outcome, name that under --after-done alone.",
            field="after",
        )
    with suppress(ImportError):
        if changed & {"select", "json_path"} and (job.select or job.json_path):
            from matins.runs.page_text import check_selectors

            check_selectors(job.select, job.json_path)
    with suppress(ImportError), about_field("output_schema"):
        if "output_schema" in changed and job.output_schema and Path(job.output_schema).is_file():
            from matins.runs.output_schema import OutputSchema

            OutputSchema(Path(job.output_schema))
    with suppress(ImportError), about_field("env_file"):
        if "env_file" in changed and job.env_file and os.access(job.env_file, os.R_OK):
            file_variables(Path(job.env_file))


def check_task(job: Definition, settings: Settings) -> tuple[list[str], list[str]]:
    """What it lacks, and what else its owner should know."""
    try:
        name, app = chosen_app(settings.celery, job.celery)
    except InputError as error:
        if settings.celery:
            raise
        return [f"{error} Runs will fail unless the workers have that."], []
    blind = f"[celery.{name}] has no result_backend, so a run can only say that its task was sent."
    countdown = job.task_options.get("countdown")
    if app.result_backend and isinstance(countdown, int | float) and countdown >= job.timeout.total_seconds():
        raise InputError(
            "Its task's countdown would use up the run's timeout. Raise --timeout.", field="timeout"
        )
    grouped = "Its concurrency group limits only the sending of its task, and not how many of them run."
    return [], [blind] * (not app.result_backend) + [grouped] * bool(job.concurrency_group)
