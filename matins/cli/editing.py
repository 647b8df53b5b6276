"""Commands that add and change jobs."""

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any
from zoneinfo import ZoneInfo

import typer

from matins.cli.common import AsJson, JobName, client
from matins.cli.job_views import differences, label
from matins.cli.options import flag, given, with_job_options
from matins.cli.schedules import SCHEDULE, one_schedule
from matins.cli.terminal import absolute, print_json, say, warn
from matins.core.errors import InputError
from matins.core.model.job import FOLLOWING, Job
from matins.core.model.rule import ManualRule
from matins.core.model.time import instant, moment
from matins.core.schedule.describe import describe
from matins.core.schedule.line import occurrences
from matins.core.schedule.timeline import timeline

if TYPE_CHECKING:
    from matins.client.internal import Client


@with_job_options
def add(
    schedule: Annotated[list[str] | None, SCHEDULE] = None,
    paused: Annotated[bool, typer.Option("--paused", help="Do not fire until it is resumed.")] = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Add a job.

    matins add "every 5m" --command "df -h" --name disk
    matins add "weekdays at 8am" --prompt "One writing tip" --tz Europe/Berlin
    matins add @daily --call reports:build --deliver telegram
    """
    if not schedule and not any(options[name] for name in FOLLOWING):
        raise InputError('A job needs a schedule, as in: matins add "every 5m" --command "df -h"')
    matins = client()
    report_job(
        "Added",
        matins,
        matins.add(one_schedule(schedule) if schedule else None, paused=paused, **given(options)),
        as_json,
    )


@with_job_options
def edit(
    job: JobName,
    paused: Annotated[
        bool | None, typer.Option("--paused/--no-paused", help="Pause or resume it too.")
    ] = None,
    unpin: Annotated[
        bool, typer.Option("--unpin", help="Use the global model and its fallbacks again.")
    ] = False,
    set_env: Annotated[
        list[str] | None, typer.Option(metavar="NAME[=VALUE]", help="Set one variable, and keep the rest.")
    ] = None,
    unset_env: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Remove one variable.")] = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Change a job. An empty value puts an option back to its default.

    matins edit disk --schedule "every 10m" --timeout 30s
    matins edit disk --jitter ""
    """
    changes = given(
        options | {"paused": paused, "unpin": unpin or None, "set_env": set_env, "unset_env": unset_env}
    )
    if not changes:
        raise InputError('Give an option to change, as in: matins edit disk --schedule "every 10m"')
    matins = client()
    before = matins.job(job)
    after = matins.edit(before.id, **changes)
    changed = differences(before, after)
    # A secret that changes looks the same before and after.
    same = not changed and before.next_run_at == after.next_run_at and changes.keys() == {"schedule"}
    report_job("Nothing to change in" if same else "Changed", matins, after, as_json, changed)


def clone(
    job: JobName,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The copy's name.")],
    tenant: Annotated[
        str | None, typer.Option(metavar="NAME", help="The copy's tenant. Default: the job's.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make a paused copy of a job.

    matins clone report report-eu
    """
    matins = client()
    report_job("Made the copy", matins, matins.clone(job, name, tenant=tenant), as_json)


def report_job(
    verb: str, matins: "Client", job: Job, as_json: bool, changes: Sequence[tuple[str, str]] = ()
) -> None:
    if as_json:
        print_json(job)
        warn(matins.who_hears(job) if verb == "Added" else [])
    else:
        rule = matins.job_with_rule(job.id).rule
        verb = "Nothing to fire for" if job.state == "completed" and verb in ("Paused", "Resumed") else verb
        when = matins.pages.following(job) if isinstance(rule, ManualRule) else None
        say(verb, (f"{label(job)}:", "bold"), when or describe(rule, job.timezone))
        for name, change in changes:
            say((f"  --{flag(name)}:", "dim"), change)
        if job.next_run_at:
            left = 3 if job.repeat.times is None else min(3, job.repeat.times - job.repeat.completed)
            coming = occurrences(timeline(rule, job.timezone), instant(job.next_run_at) - 1)
            for at in islice(coming, left):
                say(f"  {absolute(moment(at, ZoneInfo(job.timezone)))}")
        elif job.paused_until:
            say(f"  It resumes by itself on {absolute(job.paused_until)}")
        elif job.state == "paused":
            say(f"  It does not fire until `matins resume {job.id}`.")
        for line in _first_steps(matins, job) if verb == "Added" else []:
            say(f"  {line}")
    warn(job.notices + (matins.monitor.absent_roles(job) if job.next_run_at else []))


def _first_steps(matins: "Client", job: Job) -> list[str]:
    ping = f"Have the work call the URL that `matins ping-url {job.id}` prints."
    return [ping] * job.expect_ping + matins.who_hears(job)
