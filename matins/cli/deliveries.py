"""Commands about delivery."""

from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from matins.cli.common import TABLE_ROWS, AnyJob, AsJson, Limit, client
from matins.cli.terminal import counted, print_json, print_table, relative, say, state, tell
from matins.errors import InputError
from matins.model.entry import Entry, EntryState


def deliveries(
    job: AnyJob = None,
    only: Annotated[EntryState | None, typer.Option("--state", help="Only entries in this state.")] = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List delivery entries, newest first.

    matins deliveries disk
    matins deliveries --state dead
    """
    found = client().deliveries(job, state=only, limit=limit or (None if as_json else TABLE_ROWS))
    if as_json:
        print_json(found)
    elif found:
        _print_entries(found, with_job=job is None)
    else:
        tell(
            f"No {only} entries."
            if only
            else "No entries yet. A job makes them when it has a --deliver target."
        )


def redeliver(
    entry: Annotated[str | None, typer.Argument(metavar="[ENTRY]", help="An entry's id.")] = None,
    dead: Annotated[bool, typer.Option("--dead", help="Every entry that was given up on.")] = False,
    as_json: AsJson = False,
) -> None:
    """Send a dead entry again, or try a waiting one now. The job does not run again.

    matins redeliver 91b0c7d25e6fa384
    matins redeliver --dead
    """
    if (entry is None) != dead:
        raise InputError("Give either an entry's id or --dead. `matins deliveries` lists the entries.")
    replayed = client().redeliver_dead() if entry is None else [client().redeliver(entry)]
    if as_json:
        print_json(replayed if dead else replayed[0])
    else:
        say(
            f"Sending {counted(len(replayed), 'entry', 'entries')} again."
            if replayed
            else "No entry is dead."
        )


def secret(name: Annotated[Literal["webhook"], typer.Argument(help="Which secret.")]) -> None:
    """Print the secret that receivers check webhook signatures with.

    matins secret webhook
    """
    matins = client()
    matins._open()
    print(matins._backend.webhook_secret())


def _print_entries(entries: Sequence[Entry], with_job: bool) -> None:
    rows = [
        [
            entry.id,
            (entry.job_name or entry.job_id) if with_job else None,
            entry.target,
            state(entry.state),
            relative(entry.created_at),
            str(entry.retry_count + 1 if entry.attempts else 0),
            relative(entry.next_retry_at),
            entry.last_error,
        ]
        for entry in entries
    ]
    headings = ["ENTRY", "JOB", "TARGET", "STATE", "MADE", "TRIES", "NEXT", "ERROR"]
    print_table(headings, rows, flexible=["JOB", "TARGET", "ERROR"])
