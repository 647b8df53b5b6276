"""What decides, without a model, whether a run needs one: a monitor, and a pre-run script."""

from matins.core.model.run import MAX_OUTPUT, MonitorState
from matins.core.model.silence import wakes_no_agent
from matins.runs import monitor
from matins.runs.attempt import Attempt, RunError
from matins.runs.capture import Capture, shortened
from matins.runs.process.script import run_script


def run_gate(attempt: Attempt, script: str) -> tuple[int, str | None]:
    """The script's exit code; and its output, or None if it says that the agent is not needed."""
    capture = Capture(MAX_OUTPUT, attempt.masker.secrets)
    try:
        code = run_script(attempt, script, capture, attempt.job.ok_exit)
    except RunError:
        attempt.output.write(capture.text().encode())
        raise
    text = capture.text().strip()
    if not text or wakes_no_agent(text.splitlines()[-1]):
        attempt.note(f"{text}\nThe script did not wake the agent.".lstrip())
        return code, None
    return code, text


def monitored_change(attempt: Attempt) -> tuple[MonitorState | None, str | None]:
    """What is to be remembered, if anything; and a report, unless a successful run has seen this already."""
    look = monitor.look(attempt)
    if look.before is None:
        return look.now, f"This is its first look, so there is nothing to compare with.\n\n{look.shown}"
    if look.is_unchanged:
        attempt.note("The monitor saw no change, so the agent was not called.")
        return look.to_remember, None
    if (shown := shortened(changes := look.changes, monitor.SHOWN)) != changes:
        attempt.warn(
            f"The monitor found {len(changes.encode()):,} bytes of differences, of which the agent was shown "
            f"{monitor.SHOWN:,}. Watch only the part that matters."
        )
    return look.now, f"What changed:\n\n{shown}\n\nAll of it now:\n\n{look.shown}"
