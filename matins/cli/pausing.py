"""`matins pause` and `matins resume`."""

from typing import Annotated

import typer

from matins.cli.common import AllJobs, AsJson, SomeJobs, Tag, Tenant, client, only_one
from matins.cli.editing import report_job
from matins.cli.job_views import some_labels
from matins.cli.terminal import counted, print_json, relative, say, tell
from matins.core.model.job import Job


def pause(
    jobs: SomeJobs = None,
    tag: Tag = None,
    tenant: Tenant = None,
    all: AllJobs = False,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Resume by itself then: a time, or a span such as 2h.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Stop jobs from firing.

    matins pause disk
    matins pause --tag reports --until 2h
    """
    matins = client()
    if job := only_one(jobs, tag, all):
        report_job("Paused", matins, matins.within(tenant).pause(job, until=until), as_json)
    else:
        _report(
            "Paused", matins.pause_many(jobs or (), tag=tag, tenant=tenant, all=all, until=until), as_json
        )


def resume(
    jobs: SomeJobs = None,
    tag: Tag = None,
    tenant: Tenant = None,
    all: AllJobs = False,
    as_json: AsJson = False,
) -> None:
    """Let paused jobs fire again, from their next occurrence.

    matins resume disk
    matins resume --tenant acme
    """
    matins = client()
    if job := only_one(jobs, tag, all):
        report_job("Resumed", matins, matins.within(tenant).resume(job), as_json)
    else:
        _report("Resumed", matins.resume_many(jobs or (), tag=tag, tenant=tenant, all=all), as_json)


def _report(verb: str, jobs: list[Job], as_json: bool) -> None:
    if as_json:
        print_json(jobs)
        return
    if changed := [job for job in jobs if job.state != "completed"]:
        say(f"{verb} {counted(len(changed), 'job')}: {some_labels(changed)}.")
    if ends := [job.paused_until for job in jobs if job.paused_until]:
        say(
            f"The pause ends {relative(min(ends))}"
            + f" for the first, and {relative(max(ends))} for the last"
            * (relative(min(ends)) != relative(max(ends)))
            + "."
        )
    if over := [job for job in jobs if job.state == "completed"]:
        tell(f"Completed, with nothing left to fire: {some_labels(over)}.")
    if not jobs:
        tell("No job matches, so nothing was changed.")
