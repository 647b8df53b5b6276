"""What a job asks of a result before it counts as a success: `--no-silence` and `--check`; and before it is sent."""

from dataclasses import replace
from functools import partial

from matins.core.model.ids import derive
from matins.core.model.run import MAX_STDERR, MAX_WHOLE, NotKept, Result
from matins.core.model.silence import why_silent
from matins.runs.attempt import Attempt, RunError
from matins.runs.capture import Capture
from matins.runs.process.child import last_words, run_process, shell_command


def check_result(attempt: Attempt, result: Result) -> None:
    job = attempt.job
    if result.state != "ok" or result.gated:  # a monitor that saw no change has no result
        return
    if not job.silence and replace(result, output=(output := attempt.output.text())).is_silent:
        cause = f"It has --no-silence, and had nothing to send, since {why_silent(output, job.action)}"
        raise RunError(cause, result.exit_code)
    if job.check:
        _run_check(attempt, job.check, result)


def unless_unchanged(attempt: Attempt, result: Result) -> Result:
    """`--only-on-change`."""
    if not (attempt.output.hash and result.state == "ok") or result.gated:
        return result
    digest = derive(attempt.output.hash.hexdigest(), *(each.sha256 for each in result.files))
    if digest != attempt.call_store(partial(attempt.memory.last_digest, attempt.run.job_id)):
        return replace(result, digest=digest)
    return replace(result, silent=True, unchanged=True)


def _run_check(attempt: Attempt, check: str, result: Result) -> None:
    if isinstance(output := attempt.output.whole(), NotKept):
        raise RunError(
            f"Its output has {output.size:,} bytes, and a check is given at most {MAX_WHOLE >> 20} MiB. "
            "Write the output to a file, and check that.",
            result.exit_code,
        )
    said = Capture(MAX_STDERR, attempt.masker.secrets)
    try:
        code = run_process(attempt, shell_command(attempt, check), stdin=output, output=said, stderr=said)
    finally:
        attempt.stderr.write(said.text().encode())
    if code:
        cause = f"Its --check exited with code {code}.\n{last_words(said.text())}"
        raise RunError(cause.strip(), result.exit_code)
