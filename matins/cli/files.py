"""Commands that move jobs in and out as files."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from matins.cli.common import AsJson, client
from matins.cli.terminal import print_json, say, tell, warn

if TYPE_CHECKING:
    from matins.jobfiles.apply import Step

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")]

_SIGNS = {"add": ("+", "green"), "change": ("~", "yellow"), "remove": ("-", "red")}


def apply(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="TOML, YAML or JSON; - reads standard input.", readable=False),
    ],
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove the jobs that this file made and no longer has.")
    ] = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Make the jobs match a file, by name. A job that has not changed keeps its history and its next time.

    matins apply jobs.toml --dry-run
    matins apply jobs.yaml --prune
    """
    from matins.jobfiles.apply import Application
    from matins.jobfiles.document import read_document

    application = Application(client(), read_document(file), prune=prune)
    steps = [(step.action, step) for step in application.steps]
    if not dry_run:
        application.carry_out()
    if as_json:
        print_json({"dry_run": dry_run, "jobs": [_record(action, step) for action, step in steps]})
    else:
        for action, step in steps:
            _print_step(action, step)
        counts = Counter[str](action for action, _ in steps)
        verbs = ("to add", "to change", "to remove") if dry_run else ("added", "changed", "removed")
        done = [
            f"{counts[action]:,} {verb}" for action, verb in zip(_SIGNS, verbs, strict=True) if counts[action]
        ]
        say(", ".join([*(done or ["Nothing to change"]), f"{counts['keep']:,} unchanged."]))
    warn(f"{step.name}: {notice}" for _, step in steps for notice in step.notices)
    if left := [step.name for step in application.left_behind()]:
        names = ", ".join(left[:5]) + f" and {len(left) - 5:,} more" * (len(left) > 5)
        warn([f"No longer in this file, but kept until you give --prune: {names}."])


def export() -> None:
    """Print the jobs as TOML for `apply`. Secrets become ${VARIABLES}.

    matins export > jobs.toml
    """
    from matins.jobfiles.export import Export
    from matins.store.job_records import StoredJob

    found = list(client()._open().jobs.all())
    jobs = [each for each in found if isinstance(each, StoredJob)]
    made = Export(jobs)
    sys.stdout.buffer.write(made.toml().encode())
    warn(
        made.notices
        + ["Jobs that cannot be read are left out. `matins status` names them."] * (jobs != found)
    )
    if made.variables:
        tell(f"To apply it, set: {', '.join(made.variables)}")


def schema() -> None:
    """Print the JSON Schema of a job file, for your editor.

    matins schema > jobs.schema.json
    """
    from matins.jobfiles.schema import schema

    sys.stdout.buffer.write(schema().encode())


def _record(action: str, step: "Step") -> dict[str, object]:
    changes = {name: {"from": old, "to": new} for name, (old, new) in step.differences().items()}
    return {"action": action, "id": step.id, "name": step.name, "changes": changes, "notices": step.notices}


def _print_step(action: str, step: "Step") -> None:
    if action in _SIGNS:
        say((f"{_SIGNS[action][0]} {step.name}", f"bold {_SIGNS[action][1]}"))
    for name, values in step.differences().items() if action in ("add", "change") else ():
        old, new = ("default" if each is None else json.dumps(each, ensure_ascii=False) for each in values)
        change = new if action == "add" else f"{old} → {new}" if old != new else "a secret in it changes"
        if (action, name) != ("add", "name"):
            say((f"    {name}:", "dim"), change)
