"""Commands that move jobs in and out as files."""

import gc
import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from matins.cli.common import AsJson, Tag, Tenant, client
from matins.cli.terminal import Cell, print_json, say, say_lines, tell, warn
from matins.core.errors import InputError
from matins.core.model.job import within_tenant

if TYPE_CHECKING:
    from matins.client.jobfiles.apply import ApplyPlan, JobChange

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")]
Interpreter = Annotated[
    str | None, typer.Option(metavar="PATH", help="The application's own Python. Default: this one.")
]

_SIGNS = {"add": ("+", "green"), "change": ("~", "yellow"), "remove": ("-", "red")}
_as_json = json.JSONEncoder(ensure_ascii=False).encode


def apply(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="TOML, YAML or JSON; - reads standard input.", readable=False),
    ] = None,
    module: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="In place of a file: this module's functions with @job."),
    ] = None,
    interpreter: Interpreter = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove the jobs that this file made and no longer has.")
    ] = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Make the jobs match a file, by name. A job that has not changed keeps its history and its next time.

    matins apply jobs.toml --dry-run
    matins apply jobs.yaml --prune
    matins apply --module reports.jobs --prune
    """
    if not (source := file or module) or (file and (module or interpreter)):
        raise InputError("Give either a file, or --module with any --interpreter.")
    gc.disable()  # all that it makes lives to the end
    plan = client().apply(source, interpreter=interpreter, prune=prune, dry_run=dry_run)
    changes = [(change.action, change) for change in plan.changes]
    if as_json:
        print_json({"dry_run": dry_run, "jobs": [_record(action, change) for action, change in changes]})
    else:
        say_lines(line for action, change in changes if action != "keep" for line in _lines(plan, change))
        counts = Counter[str](action for action, _ in changes)
        verbs = ("to add", "to change", "to remove") if dry_run else ("added", "changed", "removed")
        done = [
            f"{counts[action]:,} {verb}" for action, verb in zip(_SIGNS, verbs, strict=True) if counts[action]
        ]
        say(", ".join([*(done or ["Nothing to change"]), f"{counts['keep']:,} unchanged."]))
    warn(f"{change.name}: {notice}" for _, change in changes for notice in change.notices)
    if left := [change.name for change in plan.left_behind()]:
        names = ", ".join(left[:5]) + f" and {len(left) - 5:,} more" * (len(left) > 5)
        warn([f"No longer in this {'file' if file else 'module'}, but kept until you give --prune: {names}."])


def export(
    jobs: Annotated[list[str] | None, typer.Argument(metavar="[JOB]...", help="Default: all.")] = None,
    tag: Tag = None,
    tenant: Tenant = None,
) -> None:
    """Print the jobs as TOML for `apply`. Secrets become ${VARIABLES}.

    matins export > jobs.toml
    matins export disk
    """
    made = client().export(jobs or [], tag, tenant)
    sys.stdout.buffer.write(made.toml().encode())
    warn(made.notices)
    if made.variables:
        tell(f"To apply it, set: {', '.join(made.variables)}")


def schema() -> None:
    """Print the JSON Schema of a job file, for your editor.

    matins schema > jobs.schema.json
    """
    from matins.client.jobfiles.schema import schema

    sys.stdout.buffer.write(schema().encode())


def _record(action: str, change: "JobChange") -> dict[str, object]:
    changes = {name: {"from": old, "to": new} for name, (old, new) in change.differences.items()}
    return {
        "action": action,
        "id": change.id,
        "name": change.name,
        "tenant": change.tenant,
        "changes": changes,
        "notices": change.notices,
    }


def _lines(plan: "ApplyPlan", change: "JobChange") -> Iterator[list[Cell]]:
    sign, colour = _SIGNS[action := change.action]
    yield [(f"{sign} {within_tenant(change.tenant, change.name)}", f"bold {colour}")]
    for name, values in plan.shown_differences(change).items() if change.new else ():
        old, new = ("default" if each is None else _as_json(each) for each in values)
        shown = new if action == "add" else f"{old} → {new}" if old != new else "a secret in it changes"
        if (action, name) != ("add", "name"):
            yield [(f"    {name}:", "dim"), " ", shown]
