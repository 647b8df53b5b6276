"""What decides, without a model, whether a run needs one: a monitor, and a pre-run script."""

from hashlib import sha256

from matins.agent.differences import differences
from matins.agent.run_thread import RunThread
from matins.core.model.run import MAX_OUTPUT, MAX_WHOLE, MonitorState, NotKept
from matins.core.model.silence import wakes_no_agent
from matins.runs.attempt import Attempt, RunError
from matins.runs.capture import Capture, shortened
from matins.runs.process.script import run_script
from matins.store.memory import JobMemory

_SHOWN = 100_000  # bytes of a monitor's differences, and as many of its text
_TOO_LARGE = (
    f"gave more than {MAX_WHOLE >> 20} MiB, which is too much to compare. Watch only the part that matters."
)


class _Hashed(Capture):
    """Hashes the stream before it is masked, so that a change is noticed even in a secret."""

    def __init__(self, attempt: Attempt) -> None:
        super().__init__(_SHOWN, attempt.masker.secrets, keep_whole=True)
        self.hash = sha256()

    def write(self, data: bytes) -> None:
        self.hash.update(data)
        super().write(data)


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


def monitored_change(attempt: Attempt, memory: JobMemory) -> tuple[MonitorState | None, str | None]:
    """What is to be remembered, if anything; and a report, unless a successful run has seen this already."""
    job, capture = attempt.job, _Hashed(attempt)
    if job.monitor_script:
        try:
            run_script(attempt, job.monitor_script, capture, steps=False)
        except RunError as error:
            raise RunError(f"Its monitor script failed. {error}", error.exit_code) from None
    elif url := job.monitor_url:
        RunThread(attempt).run(lambda: _download(url, capture))
    if isinstance(whole := capture.whole(), NotKept):
        raise RunError(f"Its monitor {_TOO_LARGE}")
    # Escaped and not replaced, so that two different bytes which are not UTF-8 still differ.
    now = MonitorState(digest=capture.hash.hexdigest(), text=whole.decode(errors="backslashreplace"))
    before = attempt.call_store(lambda: memory.seen(attempt.run.job_id))
    if before is None:
        return now, f"This is its first look, so there is nothing to compare with.\n\n{capture.text()}"
    if before.digest == now.digest:
        attempt.note("The monitor saw no change, so the agent was not called.")
        return None if before == now else now, None  # format 1 kept only a long text's start and end
    changes = differences(before.text, now.text) or "(only line endings, or a secret that is masked)"
    if (shown := shortened(changes, _SHOWN)) != changes:
        attempt.warn(
            f"The monitor found {len(changes.encode()):,} bytes of differences, of which the agent was shown "
            f"{_SHOWN:,}. Watch only the part that matters."
        )
    return now, f"What changed:\n\n{shown}\n\nAll of it now:\n\n{capture.text()}"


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
                if (size := size + len(chunk)) > MAX_WHOLE:
                    raise RunError(f"The monitor's URL {url} {_TOO_LARGE}")
    except httpx2.HTTPError as error:
        raise RunError(
            f"The monitor's URL {url} could not be read: {error or type(error).__name__}"
        ) from None
