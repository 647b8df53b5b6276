"""A Python function in a child process."""

import json

from matins.model.run import MAX_OUTPUT
from matins.worker.attempt import Attempt, RunError
from matins.worker.capture import Capture
from matins.worker.interpreter import python_for, under
from matins.worker.process import check_exit, run_process
from matins.worker.runners import call_main


def run_call(attempt: Attempt, call: str) -> None:
    command = [python_for(attempt), "-u", call_main.__file__, call]
    # The arguments go by standard input, since anyone on the machine can read a command line.
    said = Capture(MAX_OUTPUT, attempt.masker.secrets)
    code = run_process(attempt, command, stdin=json.dumps(attempt.job.args).encode(), output=said)
    if code == 1 and said.text():  # in place of a value, the child has written what was raised
        raise RunError(f"It raised {said.text().strip()[:1000]}\n{under(attempt)}".strip(), code)
    check_exit(attempt, code, under(attempt))
    attempt.output.write(said.text().encode())
