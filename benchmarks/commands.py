"""How soon a short command ends, beside the first release."""

import os
import resource
import statistics
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from tests.support.stack import Stack

ROOT = Path(__file__).parents[1]
FIRST_RELEASE = "7da1846"
_ADD = """import matins
matins.Matins().add_many([{"schedule": "@daily", "command": "true", "name": f"job {n}"} for n in range(100)])"""
_LIBRARIES = (
    "import gc; gc.disable(); import redis, typer; from pydantic import BaseModel, Field; gc.freeze()"
)


def listing(stack):
    """Each whole command with 100 jobs, from starting Python to its exit, 15 times in turn.

    The first release comes from the checkout that BASELINE names, or else from git. Both use the same libraries.
    """
    (folder := stack.folder / "first").mkdir()
    with closing(Stack(folder)) as first:
        stacks = {"now": stack}
        if checkout := _first_release(folder):
            first.env["PYTHONPATH"] = str(checkout)
            stacks[FIRST_RELEASE] = first
        else:
            yield f"{FIRST_RELEASE} is not in git here. Set BASELINE to a checkout of it."
        for each in stacks.values():
            each.env.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
            each.env["PYTHONPYCACHEPREFIX"] = str(stack.folder / "bytecode")
            _timed(each, "-c", _ADD)
        for command in ("list", "--version", "--help"):
            rounds = [[_timed(each, "-m", "matins", command) for each in stacks.values()] for _ in range(16)]
            found = [_medians(times) for times in zip(*rounds[1:], strict=True)]
            figures = [f"{name} {_spelled(*each)}" for name, each in zip(stacks, found, strict=True)]
            ratio = [f"{wall / found[0][0]:.2f} times the speed" for wall, _ in found[1:]]
            yield f"{command}: {'; '.join(figures + ratio)}"
        alone = _medians([_timed(stack, "-c", _LIBRARIES) for _ in range(15)])
        yield f"only importing redis-py, pydantic and typer: {_spelled(*alone)}"


def _first_release(folder):
    if given := os.environ.get("BASELINE"):
        return Path(given).resolve()
    archive = subprocess.run(["git", "archive", FIRST_RELEASE, "matins"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        return None
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder


def _timed(stack, *arguments):
    """Seconds on the clock, and of CPU."""
    start, used = time.perf_counter(), _cpu_of_children()
    subprocess.run([sys.executable, "-P", *arguments], env=stack.env, capture_output=True, check=True)
    return time.perf_counter() - start, _cpu_of_children() - used


def _cpu_of_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _medians(times):
    return [statistics.median(each) for each in zip(*times, strict=True)]


def _spelled(wall, cpu):
    return f"{wall * 1000:.0f} ms ({cpu * 1000:.0f} of CPU)"
