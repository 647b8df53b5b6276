"""Commands about jobs."""

from datetime import UTC, datetime
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any
from zoneinfo import ZoneInfo

import typer

from matins.cli.common import AsJson, JobName, client
from matins.cli.job_views import label, print_job, print_jobs
from matins.cli.options import flag, given, with_job_options
from matins.cli.terminal import absolute, counted, print_json, say, tell, warn
from matins.errors import InputError
from matins.model.job import Job
from matins.model.time import instant, moment, rfc3339
from matins.schedule.describe import describe
from matins.schedule.parse import parse_schedule, parse_time
from matins.schedule.timeline import occurrences, timeline
from matins.schedule.zones import local_zone_name, zone_name

if TYPE_CHECKING:
    from matins.client import Matins

# A list, so that a schedule typed without quotes gets an error that says so.
_SCHEDULE = typer.Argument(
    metavar="SCHEDULE", help="'30 8 * * 1-5', '@daily', 'every 90s', 'in 20m', '2027-03-01T09:00'"
)


@with_job_options
def add(
    schedule: Annotated[list[str] | None, _SCHEDULE] = None,
    paused: Annotated[bool, typer.Option("--paused", help="Do not fire until it is resumed.")] = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Add a job.

    matins add "every 5m" --command "df -h" --name disk
    matins add "0 8 * * 1-5" --prompt "Give me one writing tip" --tz Europe/Berlin
    matins add @daily --call reports:build --deliver webhook:https://example.org/hook
    """
    if not schedule and not options["after"]:
        raise InputError('A job needs a schedule, as in: matins add "every 5m" --command "df -h"')
    matins = client()
    _report(
        "Added",
        matins,
        matins.add(_one(schedule) if schedule else None, paused=paused, **given(options)),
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
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Change a job. An empty value puts an option back to its default.

    matins edit disk --schedule "every 10m" --timeout 30s
    matins edit disk --jitter ""
    """
    changes = given(options | {"paused": paused, "unpin": unpin or None})
    if not changes:
        raise typer.BadParameter("Give an option to change, such as --schedule.")
    matins = client()
    _report(
        f"Changed {', '.join('--' + flag(name) for name in changes)} of",
        matins,
        matins.edit(job, **changes),
        as_json,
    )


def pause(job: JobName, as_json: AsJson = False) -> None:
    """Stop a job from firing.

    matins pause disk
    """
    matins = client()
    _report("Paused", matins, matins.pause(job), as_json)


def resume(job: JobName, as_json: AsJson = False) -> None:
    """Let a paused job fire again, from its next occurrence.

    matins resume disk
    """
    matins = client()
    _report("Resumed", matins, matins.resume(job), as_json)


def remove(job: JobName, as_json: AsJson = False) -> None:
    """Remove a job and its history. Its undelivered results still go out.

    matins remove disk
    """
    matins = client()
    found = matins._find(job)
    id = found.id
    store = matins._backend.store
    followers, made = store.jobs.followers(id), store.jobs.get_many(list(store.memory.recall(id, "made")))
    matins.remove(id)
    warn(f"Job {each} ran after it, and now will not." for each in followers)
    warn(f"Job {each.id}, which its agent made, stays." for each in made)
    left = store.runs.newest(id)
    if as_json:
        print_json({"id": id, "removed": True})
    else:
        say(f"Removed {label(found.record) if hasattr(found, 'record') else id}.")
    warn(f"Run {run.id} goes on. To end it: matins cancel {run.id}" for run in left if not run.finished)


def list_jobs(as_json: AsJson = False) -> None:
    """List the jobs, with how each is running and delivering.

    matins list
    """
    matins = client()
    jobs = matins.jobs()
    if as_json:
        print_json(jobs)
    elif jobs:
        print_jobs(jobs)
    else:
        tell('No jobs yet. Add one: matins add "every 5m" --command "df -h" --name disk')
    if unreadable := matins._backend.store.fleet.counts().jobs - len(jobs):
        warn([f"{counted(unreadable, 'job')} cannot be read. `matins status` says more."] * (unreadable > 0))
    if not as_json and (waiting := next((job for job in jobs if job.next_run_at), None)):
        warn(matins._absent_roles(waiting))


def show(job: JobName, as_json: AsJson = False) -> None:
    """Show one job in full.

    matins show disk
    """
    matins = client()
    stored = matins._stored(job)
    if as_json:
        print_json(matins._record(stored))
    else:
        print_job(matins._record(stored), describe(stored.definition.rule, stored.definition.timezone))


def next_times(
    schedule: Annotated[list[str], _SCHEDULE],
    zone: Annotated[
        str | None, typer.Option("--tz", metavar="ZONE", help="Default: that of new jobs.")
    ] = None,
    start: Annotated[str | None, typer.Option("--from", metavar="TIME", help="Default: now.")] = None,
    count: Annotated[int, typer.Option("--count", "-n", min=1, max=100_000, help="How many times.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Say what a schedule means, and list its next times. Needs no store.

    matins next "0 9 * * 5#2" --tz America/New_York
    matins next "30 1 * * *" --from 2027-11-06T12:00 --count 3
    """
    from matins.settings import load_settings

    zone = zone_name(zone) if zone else load_settings().timezone or local_zone_name()
    after = parse_time(start, zone) if start else instant(datetime.now(UTC).replace(microsecond=0))
    rule = parse_schedule(_one(schedule), zone, after)
    times = [moment(at, ZoneInfo(zone)) for at in islice(occurrences(timeline(rule, zone), after), count)]
    if as_json:
        print_json({"description": describe(rule, zone), "times": [rfc3339(each) for each in times]})
        return
    say((describe(rule, zone), "bold"))
    for each in times:
        say(f"  {absolute(each)}")
    if not times:
        tell("That time has passed.")


def _one(words: list[str]) -> str:
    if len(words) > 1:
        raise InputError(
            "Put the schedule in quotes, and any command too, or the shell splits them and expands each *: "
            'matins add "0 9 * * *" --command "df -h"'
        )
    return words[0]


def _report(verb: str, matins: "Matins", job: Job, as_json: bool) -> None:
    if as_json:
        print_json(job)
    else:
        definition = matins._stored(job.id).definition
        verb = "Nothing to fire for" if job.state == "completed" and verb in ("Paused", "Resumed") else verb
        say(verb, (f"{label(job)}:", "bold"), describe(definition.rule, job.timezone))
        if job.next_run_at:
            left = 3 if job.repeat.times is None else min(3, job.repeat.times - job.repeat.completed)
            coming = occurrences(timeline(definition.rule, job.timezone), instant(job.next_run_at) - 1)
            for at in islice(coming, left):
                say(f"  {absolute(moment(at, ZoneInfo(job.timezone)))}")
        elif job.state == "paused":
            say(f"  It does not fire until `matins resume {job.id}`.")
    warn(job.notices + (matins._absent_roles(job) if job.next_run_at else []))
