"""Runs one child process for an attempt, and supervises it."""

import os
import selectors
import signal
import subprocess
import tempfile
from collections.abc import Callable, Container, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import IO, NamedTuple, Protocol

import psutil

from matins.core.model.causes import cause_in
from matins.core.model.ids import new_token
from matins.core.settings.places import located, workdir
from matins.core.tracing import traceparent
from matins.runs.attempt import Attempt, RunError, StoppedError
from matins.runs.capture import Capture
from matins.runs.environment import finding_matins, inherited, preferring
from matins.runs.journal_access import journal_server
from matins.runs.process.guardian import guardian
from matins.runs.process.tree import MARK, end_trees, kill_at_once

_GRACE = 2.0  # seconds between SIGTERM and SIGKILL
_CHUNK = 1 << 16
# Python holds back what it prints to a pipe, which would not show live, and would be lost at a timeout or a cancel.
_UNBUFFERED = {"PYTHONUNBUFFERED": "1"}


class Start(NamedTuple):
    command: Sequence[str]
    folder: Path
    variables: dict[str, str]
    of_the_run: Container[str]  # those of them that another run of the job would not have
    stdin: IO[bytes] | None


class Process(Protocol):
    pid: int
    returncode: int

    @property
    def stdout(self) -> IO[bytes] | None: ...
    @property
    def stderr(self) -> IO[bytes] | None: ...


Starter = Callable[[Attempt, Start], AbstractContextManager[Process]]


def _execute(attempt: Attempt, start: Start) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        start.command,
        stdin=start.stdin or subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=start.folder,
        env=start.variables,
        start_new_session=True,
    )


def run_process(
    attempt: Attempt,
    command: Sequence[str],
    *,
    stdin: bytes | Path | None = None,
    output: Capture | None = None,
    stderr: Capture | None = None,
    steps: bool = False,
    starter: Starter = _execute,
) -> int:
    """Returns the exit code, negative for a signal. Raises StoppedError once the whole tree has been ended.

    With `steps`, the process can reach the run's journal.
    """
    mark = new_token()
    with ExitStack() as stack:
        woken, wake = os.pipe()
        stack.callback(os.close, woken)
        stack.callback(os.close, wake)
        stack.enter_context(attempt.interrupted_by(lambda: _poke(wake)))
        guardian.watch(mark)  # before the child exists, so that it is never unguarded
        stack.callback(guardian.forget, mark)
        variables = {MARK: mark} | (stack.enter_context(journal_server.serving(attempt)) if steps else {})
        process = stack.enter_context(_spawn(attempt, command, variables, stdin, starter))
        assert process.stdout
        assert process.stderr
        streams = {
            process.stdout.fileno(): output or attempt.output,
            process.stderr.fileno(): stderr or attempt.stderr,
        }
        try:
            guardian.watch(mark, process.pid)
            _supervise(attempt, process.pid, streams, woken)
        except BaseException:
            # The child has not been reaped, so its id cannot have passed to another session.
            if attempt.stop_reason == "paused":
                kill_at_once({process.pid}, {mark})
            end_trees({process.pid}, {mark}, _GRACE)
            _read_the_rest(streams)
            raise
        for descriptor in _read_the_rest(streams):
            _discard_from(descriptor)
    return process.returncode


def shell_command(attempt: Attempt, text: str) -> list[str]:
    """As in cron: sh, unless the job itself names a shell."""
    return [attempt.job.env.get("SHELL") or "/bin/sh", "-c", text]


def check_exit(attempt: Attempt, code: int, hint: str = "", also_good: Container[int] = ()) -> None:
    """Turn a bad exit into a failed run that quotes the end of stderr."""
    if code == 0 or code in also_good:
        return
    cause = f"It exited with code {code}."
    if code < 0:
        cause = f"It was killed by signal {-code} ({signal.strsignal(-code)})."
    said = last_words(attempt.stderr.text())
    raise RunError("\n".join(filter(None, [f"{cause} {hint}".strip(), said])), code)


def last_words(stderr: str) -> str:
    lines = stderr.strip().splitlines()[-200:] or [""]
    end, cause = "\n".join(lines[-10:])[-1000:], cause_in(lines)
    return end if cause in end else f"{cause[:400]}\n…\n{end}"


def existing_workdir(attempt: Attempt) -> Path:
    folder = workdir(attempt.job)
    if not folder.is_dir():
        raise RunError(f"The workdir {folder} does not exist on worker {attempt.run.worker}.")
    return folder


def _poke(descriptor: int) -> None:
    os.write(descriptor, b".")


def _spawn(
    attempt: Attempt,
    command: Sequence[str],
    own: dict[str, str],
    stdin: bytes | Path | None,
    starter: Starter,
) -> AbstractContextManager[Process]:
    folder, variables = existing_workdir(attempt), inherited() | _UNBUFFERED | attempt.variables | own
    if attempt.job.interpreter:
        variables = preferring(located(attempt.job.interpreter), variables)
    attempt.files.make_folder()
    with ExitStack() as stack:
        source: IO[bytes] | None = None
        if isinstance(stdin, Path):
            source = stack.enter_context(stdin.open("rb"))
        elif stdin:  # a file and not a pipe, so that a child which never reads it cannot block us
            source = stack.enter_context(tempfile.TemporaryFile())
            source.write(stdin)
            source.seek(0)
        try:
            of_the_run = {name for name in attempt.variables | own if name.startswith("MATINS_")}
            of_the_run = of_the_run - attempt.job.env.keys() | {traceparent.VARIABLE}
            return starter(attempt, Start(command, folder, finding_matins(variables), of_the_run, source))
        except OSError as error:
            raise RunError(f"Could not start {command[0]}: {error.strerror}.") from None


def _supervise(attempt: Attempt, pid: int, streams: dict[int, Capture], woken: int) -> None:
    """Copy output until the child exits. Its pipes may stay open in whatever it left behind."""
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.PollSelector())
        exited = _exit_descriptor(pid)
        if exited is not None:
            stack.callback(os.close, exited)
        for descriptor in (*streams, woken, *([] if exited is None else [exited])):
            selector.register(descriptor, selectors.EVENT_READ)
        while True:
            wait = min(attempt.time_left, 0.05 if exited is None else 3600)
            ready = [key.fd for key, _ in selector.select(wait)]
            if (exited in ready or (exited is None and _has_exited(pid))) and attempt.stop_reason != "paused":
                return
            if reason := attempt.stop_reason:
                raise StoppedError(reason)
            for descriptor in ready:
                if data := os.read(descriptor, _CHUNK):
                    streams[descriptor].write(data)
                else:
                    selector.unregister(descriptor)


def _exit_descriptor(pid: int) -> int | None:
    """Turns readable when the child exits, without reaping it. Only Linux has one."""
    with suppress(AttributeError, OSError):
        return int(getattr(os, "pidfd_open")(pid))  # noqa: B009 - mypy on macOS does not know the name
    return None


def _has_exited(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def _read_the_rest(streams: dict[int, Capture]) -> set[int]:
    """Returns the pipes that a process which was left behind still has open."""
    held = set(streams)
    for descriptor, capture in streams.items():
        os.set_blocking(descriptor, False)
        with suppress(BlockingIOError):
            for _ in range(16):  # more than a pipe holds, but bounded: a leftover child may write for ever
                if not (data := os.read(descriptor, _CHUNK)):
                    held.remove(descriptor)
                    break
                capture.write(data)
    return held


def _discard_from(descriptor: int) -> None:
    """A write to a pipe with no reader is fatal. So the pipe gets one that lasts as long as it does, worker or not."""
    os.set_blocking(descriptor, True)
    with suppress(OSError):  # the run itself has ended, and its result stands
        subprocess.run(
            [
                "/bin/sh",
                "-c",
                "exec 3<&0; cat <&3 &",
            ],  # a shell gives a background command no input of its own
            stdin=descriptor,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=inherited(),
            start_new_session=True,
        )
