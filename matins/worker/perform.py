"""Gives a run's action a context of its own."""

import tempfile
from contextlib import ExitStack
from functools import partial

from matins.core import run_context
from matins.core.model.run import Result
from matins.runs.attempt import Action, Attempt
from matins.worker.checks import check_result


def perform(action: Action, attempt: Attempt) -> Result:
    with ExitStack() as stack:
        if attempt.run.trigger in ("after", "event"):
            file = stack.enter_context(tempfile.NamedTemporaryFile(prefix="matins-input-"))
            file.write(attempt.input)
            file.flush()
            attempt.variables["MATINS_INPUT_FILE"] = file.name
        return run_context.isolated(attempt.variables, partial(_checked, action, attempt))


def _checked(action: Action, attempt: Attempt) -> Result:
    result = action(attempt)
    check_result(attempt, result)
    return result
