"""A Python function in a child process."""

import json
import sys

from matins.worker.attempt import Attempt
from matins.worker.process import check_exit, run_process
from matins.worker.runners import call_main


def run_call(attempt: Attempt, call: str) -> None:
    command = [sys.executable, "-u", call_main.__file__, call]
    # The arguments go by standard input, since anyone on the machine can read a command line.
    check_exit(attempt, run_process(attempt, command, stdin=json.dumps(attempt.job.args).encode()))
