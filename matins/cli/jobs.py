"""Commands that show jobs."""

from typing import Annotated

import typer

from matins.cli.common import AsJson, JobName, Tag, Tenant, client
from matins.cli.job_views import print_job, print_jobs
from matins.cli.run_views import waiting_line
from matins.cli.terminal import counted, print_json, tell, warn
from matins.client.arguments import first
from matins.client.pages import PAGE, everything
from matins.core.schedule.describe import describe

_ROWS = 200


def list_(
    search: Annotated[
        str,
        typer.Argument(
            metavar="TEXT", help="Only jobs with this in their name, or with none, in what they do."
        ),
    ] = "",
    limit: Annotated[
        int | None,
        typer.Option("--limit", "-n", min=1, metavar="N", help=f"Default: {_ROWS}, or all with --json."),
    ] = None,
    tag: Tag = None,
    tenant: Tenant = None,
    as_json: AsJson = False,
) -> None:
    """List the jobs, with how each is running and delivering.

    matins list
    matins list backup --limit 10
    matins list --tenant acme --tag reports
    """
    matins, is_filtered = client().within(tenant), search or tag or tenant
    limit = limit or (None if as_json else _ROWS)
    found = everything(
        lambda window: matins.pages.jobs(window, search=search, tag=tag), min(limit or PAGE, PAGE)
    )
    jobs = first(found, limit)
    if as_json:
        print_json(jobs)
    elif jobs:
        print_jobs(jobs, matins.jobs_asking(jobs))
    elif is_filtered:
        tell("No job matches.")
    else:
        tell('No jobs yet. Add one: matins add "every 5m" --command "df -h" --name disk')
    missing = matins.monitor.counts().jobs - len(jobs)
    if missing > 0 and len(jobs) == limit:
        tell(f"These are the first {limit:,}. For others, give --limit or a part of a name.")
    elif missing > 0 and not is_filtered:
        warn([f"{counted(missing, 'job')} cannot be read. `matins status` says more."])
    if not as_json and (waiting := next((job for job in jobs if job.next_run_at), None)):
        warn(matins.monitor.absent_roles(waiting))


def show(job: JobName, as_json: AsJson = False) -> None:
    """Show one job in full.

    matins show disk
    """
    matins = client()
    record, rule = matins.job_with_rule(job)
    if as_json:
        print_json(record)
    else:
        print_job(record, describe(rule, record.timezone), matins.pages.following(record))
        for run in matins.runs(record.id, limit=100):
            if run.waiting_for and run.waiting_for != "earlier_run":
                tell(waiting_line(run))
