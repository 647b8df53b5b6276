"""Commands and scripts."""

from matins.core.model.run import Result
from matins.runs.attempt import Attempt
from matins.runs.process.child import check_exit, run_process, shell_command
from matins.runs.process.script import run_script


def command_action(attempt: Attempt) -> Result:
    code = run_process(
        attempt, shell_command(attempt, attempt.job.command or ""), stdin=attempt.inputs.file, steps=True
    )
    check_exit(attempt, code, also_good=attempt.job.ok_exit)
    return Result("ok", exit_code=code)


def script_action(attempt: Attempt) -> Result:
    code = run_script(attempt, attempt.job.script or "", also_good=attempt.job.ok_exit)
    return Result("ok", exit_code=code)
