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
RunId = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, from `matins runs`.")]

TABLE_ROWS = 20


def say_if_cut(shown: int, limit: int | None) -> None:
    if limit is None and shown == TABLE_ROWS:
        tell(f"These are the latest {TABLE_ROWS}. For more, give --limit.")
