"""Commands that look after an installation."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from matins.cli.common import client
from matins.cli.terminal import counted, say, tell
from matins.core.errors import InputError

File = Annotated[Path, typer.Argument(metavar="FILE", help="The backup.", readable=False)]


def backup(file: File) -> None:
    """Save jobs, history and undelivered results, as of one instant. The file holds secrets.

    matins backup matins.backup
    """
    matins = client()
    matins.backup(file)
    jobs = matins.monitor.jobs_in_backup()
    say(f"Saved {counted(jobs, 'job')} from {matins.store_url} to {file}.")


def restore(
    file: File,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite a store that is not empty.")] = False,
) -> None:
    """Load a backup. A damaged one changes nothing.

    matins restore matins.backup
    """
    matins = client()
    matins.restore(file, replace=replace)
    counts = matins.status().counts
    waiting = counted(
        counts.undelivered + counts.dead + counts.inbox, "undelivered entry", "undelivered entries"
    )
    say(f"Restored {counted(counts.jobs, 'job')} and {waiting}.")


def service(
    system: Annotated[
        Literal["systemd", "launchd"] | None, typer.Option(help="Default: this machine's.")
    ] = None,
    show: Annotated[bool, typer.Option("--print", help="Print the unit, and write nothing.")] = False,
) -> None:
    """Write a unit that keeps `matins up` running, and say how to start it.

    matins service
    matins service --system launchd --print
    """
    from matins.cli.local.service import unit_for
    from matins.core.settings import load_settings

    settings = load_settings()
    unit = unit_for(system or ("launchd" if sys.platform == "darwin" else "systemd"), settings)
    if show:
        print(unit.text, end="")
        return
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        unit.path.parent.mkdir(parents=True, exist_ok=True)
        if unit.path.exists() and unit.path.read_bytes() != unit.text.encode():
            tell(f"The earlier unit is kept as {unit.path.replace(unit.path.with_suffix('.old'))}.")
        unit.path.write_text(unit.text)
    except OSError as error:
        raise InputError(
            f"Cannot write {unit.path}: {error.strerror}. Use --print, and place it yourself."
        ) from None
    say(f"Wrote {unit.path}. To start it, now and whenever you log in:")
    print(f"  {unit.start}")
    tell("A service does not see this shell's variables. Put your keys in matins.toml.")
