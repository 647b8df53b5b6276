"""Commands and scripts."""

import os
import shlex
import stat
import sys
from pathlib import Path

from matins.worker.attempt import Attempt, RunError
from matins.worker.capture import Capture
from matins.worker.environment import script_path
from matins.worker.process import check_exit, run_process


def run_command(attempt: Attempt, command: str) -> None:
    # As in cron: sh, unless the job itself names a shell.
    shell = attempt.job.env.get("SHELL") or "/bin/sh"
    check_exit(attempt, run_process(attempt, [shell, "-c", command]))


def run_script(attempt: Attempt, script: str, output: Capture | None = None) -> None:
    path = script_path(attempt.job, script)
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # opening a pipe would block, past any timeout
            raise RunError(f"The script {path} is not a regular file.")
        with path.open("rb") as file:
            first_line = file.readline(1000)
    except OSError as error:
        raise RunError(
            f"Cannot read the script {path} on worker {attempt.run.worker}: {error.strerror}."
        ) from None
    command = _command(path, first_line)
    if (
        path.suffix.lower() != ".py"
        and first_line.endswith(b"\r\n")
        and Path(command[-2:][0]).name.endswith("sh")
    ):
        # A shell would take each carriage return as part of a word, and might not even fail.
        raise RunError(
            f"The script {path} has Windows line endings, which a shell misreads. Save it with LF."
        )
    check_exit(attempt, run_process(attempt, command, output=output))


def _command(path: Path, first_line: bytes) -> list[str]:
    suffix = path.suffix.lower()
    if suffix in (".sh", ".bash"):
        return ["bash", str(path)]
    if suffix == ".py":
        return [sys.executable, "-u", str(path)]  # unbuffered, so that a timeout loses nothing it printed
    if first_line.startswith(b"#!"):
        return [*shlex.split(os.fsdecode(first_line[2:])), str(path)]
    if os.access(path, os.X_OK):
        return [str(path)]
    raise RunError(f"Cannot tell how to run {path}. Name it .sh or .py, or start it with a #! line.")
