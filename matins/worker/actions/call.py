"""A Python function in a child process."""

import json
from functools import partial
from pathlib import Path

from matins.core.model.run import Result
from matins.runs.attempt import Attempt, RunError
from matins.runs.process.child import check_exit, run_process
from matins.runs.process.interpreter import python_for, under
from matins.worker.actions.templates import templates

_PROGRAM = Path(__file__).with_name("call_main.py")


def call_action(attempt: Attempt) -> Result:
    python, function, said = python_for(attempt), attempt.job.call or "", attempt.new_output()
    # The arguments go by standard input, since anyone on the machine can read a command line.
    run = partial(run_process, attempt, stdin=json.dumps(attempt.job.args).encode(), output=said, steps=True)
    if attempt.job.preload:
        code = run([python, function], starter=templates.fork)
    else:
        code = run([python, str(_PROGRAM), function])
    if code == 1 and said.text():  # in place of a value, the child has written what was raised
        raise RunError(f"It raised {said.text().strip()[:1000]}\n{under(attempt)}".strip(), code)
    check_exit(attempt, code, under(attempt), attempt.job.ok_exit)
    attempt.output = said
    return Result("ok", exit_code=code)
