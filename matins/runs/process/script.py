"""Runs a script file: a job's own, or the one before its agent."""

import os
import shlex
import stat
from collections.abc import Container
from pathlib import Path

from matins.core.settings.places import script_path
from matins.runs.attempt import Attempt, RunError
from matins.runs.capture import Capture
from matins.runs.process.child import check_exit, run_process
from matins.runs.process.interpreter import python_for, under


def run_script(
    attempt: Attempt,
    script: str,
    output: Capture | None = None,
    also_good: Container[int] = (),
    *,
    steps: bool = True,
) -> int:
    path = script_path(attempt.job, script)
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # opening a pipe would block, past any timeout
            raise RunError(f"The script {path} is not a regular file.")
        with path.open("rb") as file:
            first_line = file.readline(1000)
    except OSError as error:
        raise RunError(
            f"Cannot read the script {path} on worker {attempt.run.worker}: {error.strerror}. "
            "If it lives on another machine, give the job a --pool that only that machine serves."
        ) from None
    python = path.suffix.lower() == ".py"
    command = [python_for(attempt), str(path)] if python else _command(path, first_line)
    if not python and first_line.endswith(b"\r\n") and Path(command[-2:][0]).name.endswith("sh"):
        # A shell would take each carriage return as part of a word, and might not even fail.
        raise RunError(
            f"The script {path} has Windows line endings, which a shell misreads. Save it with LF."
        )
    arguments = attempt.job.script_args if script == attempt.job.script else []
    code = run_process(attempt, [*command, *arguments], stdin=attempt.inputs.file, output=output, steps=steps)
    check_exit(attempt, code, under(attempt) if python else "", also_good)
    return code


def _command(path: Path, first_line: bytes) -> list[str]:
    if path.suffix.lower() in (".sh", ".bash"):
        return ["bash", str(path)]
    if first_line.startswith(b"#!"):
        return [*shlex.split(os.fsdecode(first_line[2:])), str(path)]
    if os.access(path, os.X_OK):
        return [str(path)]
    raise RunError(f"Cannot tell how to run {path}. Name it .sh or .py, or start it with a #! line.")
