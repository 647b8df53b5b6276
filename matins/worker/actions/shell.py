"""Commands and scripts."""

from matins.core.model.run import Result
from matins.runs.attempt import Attempt
from matins.runs.process.child import check_exit, run_process
from matins.runs.process.script import run_script


def command_action(attempt: Attempt) -> Result:
    # As in cron: sh, unless the job itself names a shell.
    command = [attempt.job.env.get("SHELL") or "/bin/sh", "-c", attempt.job.command or ""]
    check_exit(attempt, run_process(attempt, command, stdin=attempt.input))
    return Result("ok", exit_code=0)


def script_action(attempt: Attempt) -> Result:
    run_script(attempt, attempt.job.script or "")
    return Result("ok", exit_code=0)
