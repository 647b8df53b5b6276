"""`matins status`."""

import socket
from typing import Annotated

import typer

from matins.cli.common import AsJson, client
from matins.cli.terminal import Cell, brief, counted, print_fields, print_json, print_table, relative, say
from matins.core.errors import MatinsError
from matins.core.model.status import RoleKind, Status


def status(
    check: Annotated[
        RoleKind | None,
        typer.Option(help="Exit 1 unless this role is alive on this host and takes its work."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show which roles are alive, and what stops work from moving.

    matins status
    matins status --check worker
    """
    found = client().status()
    if as_json:
        print_json(found)
    elif not check:
        _print_status(found)
    here = [role for role in found.roles if role.kind == check and role.host == socket.gethostname()]
    if check and found.blocked:
        raise MatinsError(found.problems[0])
    if check and not here:
        raise MatinsError(f"No {check} is alive on this host. Start one with `matins {check}`.")
    if stuck := next((role for role in here if role.stuck), None):
        raise MatinsError(f"The {check} with pid {stuck.pid} takes no work. See its log, and restart it.")


def doctor(as_json: AsJson = False) -> None:
    """Look for anything that is wrong, and say how to mend it. Any finding is exit 1.

    matins doctor
    """
    findings = client().doctor()
    if as_json:
        print_json({"findings": findings})
    else:
        _print_problems(findings)
    if findings:
        raise typer.Exit(1)


def _print_status(found: Status) -> None:
    counts = found.counts
    upcoming = f", the next {relative(found.next_run_at)}" if found.next_run_at else ""
    print_fields(
        [
            ("store", f"{'embedded, ' if found.embedded else ''}{found.store}"),
            ("namespace", found.namespace),
            ("jobs", f"{counts.jobs:,} stored, {counts.scheduled:,} scheduled{upcoming}"),
            (
                "runs",
                f"{counts.running:,} running, {sum(found.queued.values()):,} waiting for a worker"
                + f", {counts.waiting_for_group:,} for a limit" * bool(counts.waiting_for_group)
                + f", {counts.waiting:,} asleep, asking or put off" * bool(counts.waiting),
            ),
            ("questions", f"{counts.questions:,} open. See: matins questions" if counts.questions else None),
            (
                "delivery",
                f"{counted(counts.undelivered, 'entry', 'entries')} on the way, {counts.dead:,} dead"
                + f", {counts.inbox:,} in the inbox" * bool(counts.inbox),
            ),
        ]
    )
    if found.roles:
        say()
        rows: list[list[Cell]] = [
            [
                (f"{role.kind}, stuck", "red") if role.stuck else role.kind,
                role.host,
                str(role.pid),
                relative(role.started_at),
                ",".join(role.pools),
                f"{role.busy or 0} of {role.concurrency}" if role.concurrency else None,
            ]
            for role in found.roles
        ]
        print_table(["ROLE", "HOST", "PID", "STARTED", "POOLS", "BUSY"], rows, flexible=["HOST", "POOLS"])
    if over := [each for each in found.setbacks if each.over]:
        say()
        rows = [
            [each.job_name or each.job_id, relative(each.at), each.run_id, brief(each.error)] for each in over
        ]
        print_table(["RECOVERED", "WENT WRONG", "RUN", "CAUSE"], rows, flexible=["RECOVERED", "CAUSE"])
    say()
    _print_problems(found.problems)


def _print_problems(problems: list[str]) -> None:
    for problem in problems:
        say(("!", "bold yellow"), problem)
    if not problems:
        say(("Nothing is in the way.", "green"))
