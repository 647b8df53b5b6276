"""Gives a run's action a context of its own, and gathers what it has made."""

import tempfile
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from matins.core import run_context
from matins.core.errors import MatinsError
from matins.core.model.run import Result
from matins.core.steps.link import Paused
from matins.runs.attempt import Action, Attempt, RunError, StoppedError
from matins.runs.scratch import scratch_folder
from matins.worker.approval import refused_start
from matins.worker.checks import check_result, unless_unchanged


def perform(action: Action, attempt: Attempt) -> Result:
    if attempt.problem:
        raise RunError(attempt.problem)
    with ExitStack() as stack:
        stack.callback(attempt.files.remove_folder)
        try:
            attempt.files.restore()
            if attempt.inputs.stored or attempt.job.leaders or attempt.run.cause == "event":
                folder = stack.enter_context(
                    tempfile.TemporaryDirectory(
                        prefix="matins-input-", dir=scratch_folder(), ignore_cleanup_errors=True
                    )
                )
                attempt.variables |= attempt.inputs.lay_out(Path(folder), attempt.files)
        except MatinsError as error:
            raise RunError(str(error)) from None
        return run_context.isolated(attempt.variables, partial(_checked, action, attempt))


def _checked(action: Action, attempt: Attempt) -> Result:
    attempt.trace.make_current()
    try:
        if attempt.run.reply_to and not attempt.job.prompt:
            raise RunError("Its job no longer has a prompt, so there is no agent to reply to.")
        if refusal := refused_start(attempt):
            return refusal
        result = _with_files(action, attempt)
        if attempt.journal.pause:  # which an inline function may have swallowed
            return result
        check_result(attempt, result)
        _keep_long_output(attempt)
        return unless_unchanged(attempt, result)
    except RunError as error:
        with suppress(RunError):  # for those that follow a failure
            _keep_long_output(attempt)
        if attempt.answer:  # or the next attempt would replay it, and fail in the same way
            attempt.journal.reject(attempt.answer, str(error))
        raise
    except Paused:
        raise StoppedError(attempt.stop_reason or "paused") from None
    finally:
        attempt.journal.close()
        if spilled := attempt.output.take_spilled():
            spilled.close()


def _with_files(action: Action, attempt: Attempt) -> Result:
    """A run that fails or waits keeps its files too: to be looked at, and for when it goes on."""
    result = None
    try:
        result = action(attempt)
    finally:
        is_done = result is not None and result.state == "ok" and not (result.gated or attempt.journal.pause)
        files = () if attempt.stop_reason == "taken back" else attempt.files.keep(attached_too=is_done)
        for line in attempt.files.left_out:
            attempt.note(line)
    if attempt.files.lost and attempt.followed:  # which must never work on a part
        raise RunError(f"Its files cannot be handed on. {attempt.files.lost}")
    if result.gated or not (files or attempt.files.left_out):
        return result
    result = replace(result, files=files, left_out=tuple(attempt.files.left_out))
    # With no text, it must not pass in silence that its one file was lost.
    return (
        replace(result, silent=False)
        if attempt.files.refused and not attempt.output.text().strip()
        else result
    )


def _keep_long_output(attempt: Attempt) -> None:
    if (spilled := attempt.output.take_spilled()) is None:
        return
    try:
        with spilled:
            attempt.long_output = attempt.files.store("output", spilled)
    except MatinsError as error:
        raise RunError(f"Its output cannot be handed on. {error}") from None
