"""Chooses a run's runner, and gives it a context of its own."""

import tempfile
from functools import partial

from matins import context
from matins.model.run import Result
from matins.worker.attempt import Attempt
from matins.worker.runners.call import run_call
from matins.worker.runners.inline import run_inline
from matins.worker.runners.prompt import run_prompt
from matins.worker.runners.shell import run_command, run_script


def perform(attempt: Attempt) -> Result:
    if attempt.run.trigger not in ("after", "event"):
        return context._isolated(attempt.variables, partial(_run, attempt))
    with tempfile.NamedTemporaryFile(prefix="matins-input-") as file:
        file.write(attempt.input.encode())
        file.flush()
        attempt.variables["MATINS_INPUT_FILE"] = file.name
        return context._isolated(attempt.variables, partial(_run, attempt))


def _run(attempt: Attempt) -> Result:
    job = attempt.job
    if job.prompt:
        return run_prompt(attempt, job.prompt)
    if job.call and job.inline:
        run_inline(attempt, job.call)
        return Result("ok")
    if job.call:
        run_call(attempt, job.call)
    elif job.script:
        run_script(attempt, job.script)
    elif job.command:
        run_command(attempt, job.command)
    return Result("ok", exit_code=0)
