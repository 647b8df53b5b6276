"""Looks at a job's page or monitor script, and compares that with what its last successful run saw."""

from dataclasses import dataclass

from matins.core.errors import InputError
from matins.core.model.ids import derive
from matins.core.model.run import MAX_WHOLE, MonitorState, NotKept
from matins.runs.attempt import Attempt, RunError
from matins.runs.capture import Capture
from matins.runs.differences import differences
from matins.runs.process.script import run_script
from matins.runs.run_thread import RunThread

SHOWN = 100_000  # bytes of a monitor's differences, and as many of its text
_TOO_LARGE = (
    f"gave more than {MAX_WHOLE >> 20} MiB, which is too much to compare. Watch only the part that matters."
)


@dataclass(frozen=True, slots=True)
class Look:
    now: MonitorState
    before: MonitorState | None  # None at the first look
    shown: str

    @property
    def is_unchanged(self) -> bool:
        return self.before is not None and self.before.digest == self.now.digest

    @property
    def to_remember(self) -> MonitorState | None:
        return None if self.before == self.now else self.now  # format 1 kept only a long text's start and end

    @property
    def changes(self) -> str:
        before = self.before.text if self.before else ""
        return differences(before, self.now.text) or "(only line endings, or a secret that is masked)"


def look(attempt: Attempt) -> Look:
    job, capture = attempt.job, Capture(SHOWN, attempt.masker.secrets, keep_whole=True, hashed=True)
    # An agent is given a page as it is, unless its job says which part matters.
    as_text = job.monitor_url and (job.select or job.json_path or not job.prompt)
    if job.monitor_script:
        try:
            run_script(attempt, job.monitor_script, capture, steps=False)
        except RunError as error:
            raise RunError(f"Its monitor script failed. {error}", error.exit_code) from None
    elif url := job.monitor_url:
        page = RunThread(attempt).run(lambda: _download(url, job.monitor_headers))
        capture.write(_text(attempt, *page).encode() if as_text else page[0])
    if isinstance(whole := capture.whole(), NotKept):
        raise RunError(f"Its monitor {_TOO_LARGE}")

    assert capture.hash
    source = derive(job.monitor_url, job.select, job.json_path) if as_text else ""
    # Escaped and not replaced, so that two different bytes which are not UTF-8 still differ.
    now = MonitorState(
        digest=capture.hash.hexdigest(), text=whole.decode(errors="backslashreplace"), source=source
    )
    before = attempt.call_store(lambda: attempt.memory.seen(attempt.run.job_id))
    return Look(now, before if before and before.source == source else None, capture.text())


def _text(attempt: Attempt, body: bytes, media_type: str, charset: str | None) -> str:
    from matins.runs.page_text import text_of

    try:
        return text_of(body, media_type, charset, attempt.job.select, attempt.job.json_path)
    except (InputError, LookupError) as error:  # the second for a charset that nobody knows
        raise RunError(f"The monitor's URL {attempt.job.monitor_url} cannot be watched. {error}") from None


async def _download(url: str, headers: dict[str, str]) -> tuple[bytes, str, str | None]:
    """The body, its media type and its charset."""
    import httpx2

    home = httpx2.URL(url)

    async def sign(request: httpx2.Request) -> None:
        """The job's headers may hold a key, which a redirect must not carry to another site."""
        for name in headers:
            request.headers.pop(name, None)
        is_upgrade = (home.scheme, request.url.scheme, request.url.port) == ("http", "https", None)
        if request.url.host == home.host and (
            is_upgrade or (request.url.scheme, request.url.port) == (home.scheme, home.port)
        ):
            request.headers.update(headers)

    try:
        async with (
            httpx2.AsyncClient(follow_redirects=True, timeout=30, event_hooks={"request": [sign]}) as client,
            client.stream("GET", url) as reply,
        ):
            if not reply.is_success:
                raise RunError(f"The monitor's URL {url} answered HTTP {reply.status_code}.")
            body = bytearray()
            async for chunk in reply.aiter_bytes():
                body += chunk
                if len(body) > MAX_WHOLE:
                    raise RunError(f"The monitor's URL {url} {_TOO_LARGE}")
            return (
                bytes(body),
                reply.headers.get("content-type", "").partition(";")[0].strip().lower(),
                reply.charset_encoding,
            )
    except httpx2.HTTPError as error:
        raise RunError(
            f"The monitor's URL {url} could not be read: {error or type(error).__name__}"
        ) from None
