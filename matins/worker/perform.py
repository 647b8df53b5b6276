"""Gives a run's action a context of its own."""

import tempfile
from contextlib import ExitStack
from functools import partial

from matins.core import run_context
from matins.core.model.run import Result
from matins.core.steps.link import Paused
from matins.runs.attempt import Action, Attempt, RunError, StoppedError
from matins.worker.approval import refused_start
from matins.worker.checks import check_result


def perform(action: Action, attempt: Attempt) -> Result:
    with ExitStack() as stack:
        if attempt.run.cause in ("after", "event"):
            file = stack.enter_context(tempfile.NamedTemporaryFile(prefix="matins-input-"))
            file.write(attempt.input)
            file.flush()
            attempt.variables["MATINS_INPUT_FILE"] = file.name
        return run_context.isolated(attempt.variables, partial(_checked, action, attempt))


def _checked(action: Action, attempt: Attempt) -> Result:
    try:
        if attempt.run.reply_to and not attempt.job.prompt:
            raise RunError("Its job no longer has a prompt, so there is no agent to reply to.")
        if refusal := refused_start(attempt):
            return refusal
        result = action(attempt)
        if not attempt.journal.pause:  # which an inline function may have swallowed
            check_result(attempt, result)
        return result
    except RunError as error:
        if attempt.answer:  # or the next attempt would replay it, and fail in the same way
            attempt.journal.reject(attempt.answer, str(error))
        raise
    except Paused:
        raise StoppedError(attempt.stop_reason or "paused") from None
    finally:
        attempt.journal.close()
