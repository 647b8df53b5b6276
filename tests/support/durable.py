"""Jobs with steps, whose code notes what it does in a file."""

import textwrap

from matins.core.model.ids import new_token

PRELUDE = """
import asyncio, os, threading, time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
import matins

HERE = Path(__file__).parent

def did(what):
    with open(HERE / "done", "a") as file:
        file.write(f"{what}\\n")
    return what

def fail_once(what="once"):
    if not (HERE / f"failed {what}").exists():
        (HERE / f"failed {what}").touch()
        raise RuntimeError(f"Not {what}")
"""


class Code:
    def __init__(self, folder):
        self.folder = folder

    def function(self, source):
        """A job's options, to call the function `main` of this source."""
        module = f"job_{new_token()}"
        (self.folder / f"{module}.py").write_text(PRELUDE + textwrap.dedent(source))
        return {"call": f"{module}:main", "workdir": self.folder}

    def shell(self, source):
        return {"command": textwrap.dedent(source), "workdir": self.folder}

    @property
    def done(self):
        return (self.folder / "done").read_text().splitlines() if (self.folder / "done").exists() else []
