"""Files within the workdir."""

import os
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic_ai.toolsets import AbstractToolset

from matins.agent.tools.context import LONGEST_ANSWER, ToolContext
from matins.core.errors import InputError
from matins.core.settings.load import config_file
from matins.core.settings.places import script_path
from matins.runs.process.child import existing_workdir


def toolset(context: ToolContext) -> AbstractToolset[Any]:
    root = existing_workdir(context.attempt).resolve()
    job, settings, home = context.attempt.job, context.attempt.settings, Path.home().resolve()
    # Writing any of these would be as good as having a shell.
    barred = [script_path(job, each) for each in (job.script, job.monitor_script) if each] + [config_file()]
    barred += (
        [settings.home / "store"]
        if root.is_relative_to(settings.home) and root != settings.home
        else [settings.home]
    )
    ours = [each.resolve() for each in barred]

    def inside(path: str) -> Path:
        real = Path(os.path.realpath(root / path.replace("\0", "")))
        if not real.is_relative_to(root):
            raise InputError(f"{path} is outside the workdir. Use a path within it.")
        dotfile = (
            root == home and real != home and real.relative_to(home).parts[0].startswith((".", "Library"))
        )
        if (
            dotfile
            or any(real.is_relative_to(each) for each in ours)
            or (real.exists() and not (real.is_file() or real.is_dir()))
        ):
            raise InputError(f"{path} is not a file that a job may touch.")
        return real

    def list_files(path: str = ".") -> str:
        """List a folder in the workdir."""
        names = sorted(each.name + "/" * each.is_dir() for each in islice(inside(path).iterdir(), 1000))
        return "\n".join(names) or "The folder is empty."

    def read_file(path: str, offset: int = 0) -> str:
        """Read a text file in the workdir, from a byte offset."""
        with inside(path).open("rb") as file:
            file.seek(max(offset, 0))
            text = file.read(LONGEST_ANSWER).decode(errors="replace")
            return text + (f"\n[There is more, from offset {file.tell() - 1}.]" if file.read(1) else "")

    def write_file(path: str, content: str) -> str:
        """Create or replace a text file in the workdir."""
        (target := inside(path)).parent.mkdir(parents=True, exist_ok=True)
        return f"Wrote {target.write_bytes(content.encode(errors='replace'))} bytes."

    return context.offer(list_files, read_file, write_file)
