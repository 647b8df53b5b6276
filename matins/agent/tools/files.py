"""Files within the workdir."""

from functools import partial
from itertools import islice
from typing import Any

from pydantic_ai.toolsets import AbstractToolset

from matins.agent import workdir
from matins.agent.tools.context import LONGEST_ANSWER, ToolContext
from matins.core.errors import InputError
from matins.runs.process.child import existing_workdir


def toolset(context: ToolContext) -> AbstractToolset[Any]:
    existing_workdir(context.attempt)
    inside = partial(workdir.inside, context.attempt)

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

    def attach_file(path: str) -> str:
        """Send a file in the workdir along with your final reply, as it is now."""
        if not (file := inside(path)).is_file():
            raise InputError(f"There is no file {path}. Write it first.")
        context.attempt.files.add(file)
        return "It will go out with your reply."

    return context.offer(list_files, read_file, write_file, attach_file)
