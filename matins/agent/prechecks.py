"""What decides, without a model, whether a run needs one: a monitor, and a pre-run script."""

import difflib
import json
from contextlib import suppress
from hashlib import sha256
from itertools import islice

from matins.agent.run_thread import RunThread
from matins.core.model.run import MAX_OUTPUT, MonitorState
from matins.runs.attempt import Attempt, RunError
from matins.runs.capture import Capture
from matins.runs.process.script import run_script
from matins.store.memory import JobMemory

_MONITOR_KEPT = 100_000
_LONGEST_DOWNLOAD = 50 << 20
_DIFF_LINES = 300


class _Hashed(Capture):
    """Hashes all of the stream, so that a change is noticed even in the part that is cut."""

    def __init__(self, attempt: Attempt) -> None:
        super().__init__(_MONITOR_KEPT, attempt.masker.secrets)
        self.hash = sha256()

    def write(self, data: bytes) -> None:
        self.hash.update(data)
        super().write(data)


def run_gate(attempt: Attempt, script: str) -> str | None:
    """The script's output, or None if it says that the agent is not needed."""
    capture = Capture(MAX_OUTPUT, attempt.masker.secrets)
    try:
        run_script(attempt, script, capture)
    except RunError:
        attempt.output.write(capture.text().encode())
        raise
    text = capture.text().strip()
    with suppress(ValueError, RecursionError):
        verdict = json.loads(text.splitlines()[-1]) if text else {"wakeAgent": False}
        if isinstance(verdict, dict) and verdict.get("wakeAgent") is False:
            attempt.stderr.write(f"{text}\nThe script did not wake the agent.\n".lstrip().encode())
            return None
    return text


def monitored_change(attempt: Attempt, memory: JobMemory) -> tuple[MonitorState, str] | None:
    """What the monitor sees and a report of it, or None if a successful run has seen that already."""
    job, capture = attempt.job, _Hashed(attempt)
    if job.monitor_script:
        try:
            run_script(attempt, job.monitor_script, capture)
        except RunError as error:
            raise RunError(f"Its monitor script failed. {error}", error.exit_code) from None
    elif url := job.monitor_url:
        RunThread(attempt).run(lambda: _download(url, capture))
    now = MonitorState(digest=capture.hash.hexdigest(), text=capture.text())
    before = attempt.call_store(lambda: memory.seen(attempt.run.job_id))
    if before is None:
        return now, f"This is its first look, so there is nothing to compare with.\n\n{now.text}"
    if before.digest == now.digest:
        attempt.stderr.write(b"The monitor saw no change, so the agent was not called.\n")
        return None
    diff = difflib.unified_diff(
        before.text.splitlines(), now.text.splitlines(), "before", "now", lineterm="", n=2
    )
    changes = "\n".join(islice(diff, _DIFF_LINES))[:_MONITOR_KEPT] or "(in a part that is too long to show)"
    return now, f"What changed:\n\n{changes}\n\nAll of it now:\n\n{now.text}"


async def _download(url: str, capture: Capture) -> None:
    import httpx2

    try:
        async with (
            httpx2.AsyncClient(follow_redirects=True, timeout=30) as client,
            client.stream("GET", url) as reply,
        ):
            if not reply.is_success:
                raise RunError(f"The monitor's URL {url} answered HTTP {reply.status_code}.")
            size = 0
            async for chunk in reply.aiter_bytes():
                capture.write(chunk)
                if (size := size + len(chunk)) > _LONGEST_DOWNLOAD:
                    raise RunError(f"The monitor's URL {url} gave more than 50 MiB. Watch a smaller page.")
    except httpx2.HTTPError as error:
        raise RunError(
            f"The monitor's URL {url} could not be read: {error or type(error).__name__}"
        ) from None
