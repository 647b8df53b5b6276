"""Arguments that several commands take."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from matins.cli.terminal import tell
from matins.core.errors import MatinsError

if TYPE_CHECKING:
    from matins.client.internal import Client


def client() -> "Client":
    from matins.client.internal import Client

    return Client()


def logging_client(role: str) -> "Client":
    """For a process that lives on, and so logs."""
    from matins.core.logs import configure_logs

    configure_logs((matins := client()).settings, role)
    return matins


def _complete_job(incomplete: str) -> list[str]:

    with suppress(MatinsError):
        names = client().job_names()
        return [name for name in dict.fromkeys(names) if name.startswith(incomplete.casefold())]
    return []


AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Limit = Annotated[
    int | None,
    typer.Option("--limit", "-n", metavar="N", help="Show this many. Default: 20, or all with --json."),
]
JobName = Annotated[str, typer.Argument(metavar="JOB", help="An id or a name.", autocompletion=_complete_job)]
AnyJob = Annotated[
    str | None,
    typer.Argument(metavar="JOB", help="An id or a name. Default: all.", autocompletion=_complete_job),
]
SomeJobs = Annotated[
    list[str] | None, typer.Argument(metavar="[JOB]...", help="Ids or names.", autocompletion=_complete_job)
]
Tag = Annotated[
    list[str] | None,
    typer.Option("--tag", metavar="TAG", help="Only jobs with this tag. Repeat it for several."),
]
Tenant = Annotated[str | None, typer.Option("--tenant", metavar="NAME", help="Only this tenant's.")]
AllJobs = Annotated[bool, typer.Option("--all", help="Every job.")]
RunId = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, from `matins runs`.")]

TABLE_ROWS = 20


def say_if_cut(shown: int, limit: int | None) -> None:
    if limit is None and shown == TABLE_ROWS:
        tell(f"These are the latest {TABLE_ROWS}. For more, give --limit.")


def only_one(jobs: list[str] | None, tag: list[str] | None, all: bool) -> str | None:
    """The job, if just one is named. Its command then prints a record, and not a list."""
    return jobs[0] if jobs and len(jobs) == 1 and not (tag or all) else None
