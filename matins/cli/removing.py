"""`matins remove`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from matins.cli.common import AllJobs, AsJson, SomeJobs, Tag, Tenant, client, only_one
from matins.cli.job_views import label, some_labels
from matins.cli.terminal import counted, print_json, say, tell, warn
from matins.core.errors import InputError

if TYPE_CHECKING:
    from matins.client.internal import Client


def remove(
    jobs: SomeJobs = None,
    tag: Tag = None,
    tenant: Tenant = None,
    all: AllJobs = False,
    yes: Annotated[
        bool,
        typer.Option("--yes", "-y", help="Do not ask, even if a filter chose them or other jobs follow."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Remove jobs and their history. Their undelivered results still go out.

    matins remove disk
    matins remove --tenant acme --yes
    """
    matins = client()
    if job := only_one(jobs, tag, all):
        _remove_one(matins.within(tenant), job, yes, as_json)
        return
    found = matins.to_remove(jobs or (), tag, tenant, all)
    ids, what = (
        {each.id for each in found},
        f"{counted(len(found), 'job')}: {some_labels([each.record for each in found])}",
    )
    followers = {each.id: each for id in ids for each in matins.followers(id) if each.id not in ids}
    warn(f"Job {label(each)} runs after one of them, and then will not." for each in followers.values())
    if found and not (yes or jobs or _can_ask()):
        raise InputError(f"That would remove {what}. To go ahead, give --yes.")
    if found and not yes and (followers or not jobs) and _can_ask():
        tell(f"That is {what}.")
        typer.confirm("Remove them, with their history?", abort=True, err=True)
    removed = matins.remove_selected(found)
    if as_json:
        print_json([{"id": each.id, "removed": True} for each in removed])
    elif removed:
        say(f"Removed {what}.")
    else:
        tell("No job matches, so nothing was removed.")


def _remove_one(matins: "Client", job: str, yes: bool, as_json: bool) -> None:
    followers = matins.followers(id := matins.lookup.job_id(job))
    warn(f"Job {label(each)} runs after it, and then will not." for each in followers)
    if followers and not yes and _can_ask():
        typer.confirm("Remove it all the same?", abort=True, err=True)
    removed = matins.remove_and_report(id)
    warn(f"Job {label(each)}, which its agent made, stays." for each in removed.made)
    if as_json:
        print_json({"id": removed.id, "removed": True})
    else:
        say(f"Removed {label(removed.job) if removed.job else removed.id}.")
    warn(f"Run {run.id} goes on. To end it: matins cancel {run.id}" for run in removed.unfinished)


def _can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()
