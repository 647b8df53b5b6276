"""Commands about delivery."""

import sys
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, cast, get_args

import typer

from matins.cli.common import TABLE_ROWS, AnyJob, AsJson, Limit, client, say_if_cut
from matins.cli.terminal import (
    Cell,
    complain,
    counted,
    print_json,
    print_table,
    relative,
    say,
    state,
    tell,
    warn,
)
from matins.core.errors import InputError
from matins.core.model.entry import Entry, EntryState
from matins.core.model.run import MAX_OUTPUT

EntryId = Annotated[str | None, typer.Argument(metavar="ENTRY", help="An entry's id.")]
AllDead = Annotated[bool, typer.Option("--dead", help="Every entry that was given up on.")]


def deliveries(
    job: AnyJob = None,
    only: Annotated[
        str | None,
        typer.Option("--state", metavar="STATE", help=f"One of: {', '.join(get_args(EntryState))}."),
    ] = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List delivery entries, newest first.

    matins deliveries disk
    matins deliveries --state dead
    """
    found = client().deliveries(
        job, state=cast(EntryState, only), limit=limit or (None if as_json else TABLE_ROWS)
    )
    if as_json:
        print_json(found)
    elif found:
        _print_entries(found, with_job=job is None)
        say_if_cut(len(found), limit)
    else:
        tell(
            f"No {only} entries."
            if only
            else "No entries yet. A job makes them when it has a --deliver target."
        )


def redeliver(entry: EntryId = None, dead: AllDead = False, as_json: AsJson = False) -> None:
    """Send a dead entry again, or try a waiting one now. The job does not run again.

    matins redeliver 91b0c7d25e6fa384
    matins redeliver --dead
    """
    _one_or_all(entry, dead)
    replayed = client().redeliver_dead() if entry is None else [client().redeliver(entry)]
    places = ", ".join(list(dict.fromkeys(each.target for each in replayed))[:5])
    if as_json:
        print_json(replayed if dead else replayed[0])
    else:
        say(
            f"Sending {counted(len(replayed), 'entry', 'entries')} again, to {places}."
            if replayed
            else "No entry is dead."
        )


def secret(
    name: Annotated[Literal["webhook"], typer.Argument(help="Which secret.")],
    destination: Annotated[
        str | None, typer.Argument(help="For one that may have a secret of its own.")
    ] = None,
) -> None:
    """Print the secret that receivers check webhook signatures with.

    matins secret webhook
    matins secret webhook ops
    """
    matins = client()
    matins.now()
    print(matins.webhook_secret.of_destination(destination) if destination else matins.webhook_secret())
    warn(matins.webhook_secret.warnings())


def discard(entry: EntryId = None, dead: AllDead = False) -> None:
    """Delete a dead entry, or one that waits for credentials. Its run keeps the output.

    matins discard 91b0c7d25e6fa384
    matins discard --dead
    """
    _one_or_all(entry, dead)
    if entry is not None:
        client().discard(entry)
    say(f"Discarded {counted(client().discard_dead() if dead else 1, 'entry', 'entries')}.")


def send(
    target: Annotated[str, typer.Argument(metavar="TARGET", help="As for --deliver.")],
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What to send; - reads standard input.")] = "",
    files: Annotated[
        list[str] | None, typer.Option("--file", metavar="PATH", help="Send this file too. Repeatable.")
    ] = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Render it as a model's reply would be.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Try a destination: send a text now, from here, and show the answer.

    matins send telegram "Hello from Matins"
    matins send ops "**Hello**" --markdown
    """
    receipts = client().send(
        target,
        sys.stdin.buffer.read(MAX_OUTPUT).decode(errors="replace") if text == "-" else text,
        markdown=markdown,
        files=files or [],
    )
    if as_json:
        print_json(receipts)
    for receipt in receipts:
        if receipt.outcome != "sent":
            complain(f"{receipt.target} did not take it ({receipt.outcome}): {receipt.answer}")
        elif not as_json:
            say(("Sent", "green"), f"to {receipt.target}: {receipt.answer}")
    if any(receipt.outcome != "sent" for receipt in receipts):
        raise typer.Exit(1)


def inbox(
    origin: Annotated[str | None, typer.Argument(metavar="ORIGIN", help="Only this origin's.")] = None,
    acknowledged: Annotated[
        list[str] | None, typer.Option("--ack", metavar="ENTRY", help="Take this one out. Repeatable.")
    ] = None,
    take: Annotated[bool, typer.Option("--ack-all", help="Show them all, and take them out.")] = False,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Read the results that had nowhere to go. They stay until they are acknowledged.

    matins inbox
    matins inbox api_server:session-1 --ack-all
    """
    matins = client()
    for id in acknowledged or []:
        matins.acknowledge(id)
    letters = matins.inbox(origin, limit=limit or (None if as_json or take else TABLE_ROWS))
    if as_json:
        print_json(letters)
    elif acknowledged:
        say(f"Acknowledged {counted(len(acknowledged), 'entry', 'entries')}.")
        return
    elif not letters:
        tell(
            f"Nothing waits for {origin}. `matins inbox` shows every origin's."
            if origin
            else "The inbox is empty."
        )
    for letter in [] if as_json else letters:
        whose = f", for {letter.origin}" if letter.origin else ""
        say((letter.id, "bold"), (f"{relative(letter.created_at)}{whose}", "dim"))
        say(f"{letter.content}\n")
    sys.stdout.flush()  # only what was really shown may be taken out
    for letter in letters if take else []:
        matins.acknowledge(letter.id)
    if take and letters:
        tell(f"Acknowledged {counted(len(letters), 'entry', 'entries')}.")
    elif not (as_json or limit) and len(letters) == TABLE_ROWS:
        tell(f"These are the oldest {TABLE_ROWS}. For more, give --limit or --ack-all.")


def _one_or_all(entry: str | None, dead: bool) -> None:
    if (entry is None) != dead:
        raise InputError("Give either an entry's id or --dead. `matins deliveries` lists the entries.")


def _print_entries(entries: Sequence[Entry], with_job: bool) -> None:
    rows = [
        [
            entry.id,
            (entry.job_name or entry.job_id) if with_job else None,
            state(entry.state),
            relative(entry.created_at),
            entry.target,
        ]
        for entry in entries
    ]
    details = [list(_details(entry)) for entry in entries]
    print_table(
        ["ENTRY", "JOB", "STATE", "MADE", "TARGET"], rows, flexible=["JOB", "TARGET"], details=details
    )


def _details(entry: Entry) -> Iterator[Cell]:
    if entry.type != "run.finished":
        yield f"type {entry.type}", "dim"
    for attempt in entry.attempts:
        style = "dim" if attempt.outcome == "sent" else "yellow"
        yield f"{attempt.at.astimezone():%b %d %H:%M:%S}  {attempt.outcome:9}  {attempt.answer}", style
    if entry.last_error and entry.last_error not in [attempt.answer for attempt in entry.attempts]:
        yield entry.last_error, "yellow"
    if entry.next_retry_at:
        yield (
            f"{entry.next_retry_at.astimezone():%b %d %H:%M:%S}  next try, {relative(entry.next_retry_at)}",
            "dim",
        )
