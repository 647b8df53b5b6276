"""`--preload`: the worker's side of its templates. `template_main.py` has the protocol."""

import json
import os
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, NamedTuple, Self

from matins.core.model.ids import new_token
from matins.runs.attempt import Attempt, RunError, StoppedError
from matins.runs.process.child import Start, last_words
from matins.runs.process.guardian import guardian
from matins.runs.process.tree import MARK

_PROGRAM = Path(__file__).with_name("template_main.py")
_MOST_TEMPLATES = 8
_TRIES = 3


class _Kind(NamedTuple):
    python: str
    folder: Path
    modules: tuple[str, ...]
    variables: frozenset[tuple[str, str]]  # which a module may read as it is imported


class _Template:
    def __init__(self, kind: _Kind) -> None:
        self._control, theirs = socket.socketpair()
        self._mark, self._log = new_token(), tempfile.TemporaryFile()  # noqa: SIM115 - it lasts as long as we do
        self.has_served = False
        with theirs:
            self._process = subprocess.Popen(
                [kind.python, _PROGRAM, *kind.modules],
                stdin=theirs.fileno(),
                stdout=self._log,
                stderr=self._log,
                cwd=kind.folder,
                env=dict(kind.variables) | {MARK: self._mark},
                start_new_session=True,
            )
        guardian.watch(self._mark, self._process.pid)
        threading.Thread(target=self._reap, name="template", daemon=True).start()

    def _reap(self) -> None:
        self._process.wait()
        guardian.forget(self._mark)

    def ask(self, descriptors: list[int]) -> None:
        with suppress(OSError):  # it has died, which the run's socket will show
            socket.send_fds(self._control, [b"."], descriptors)

    def retire(self) -> None:
        """It exits once its runs have."""
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_WR)

    def kill_if_unused(self) -> None:
        if not self.has_served:
            self._process.kill()

    def said(self) -> str:
        size = os.fstat(self._log.fileno()).st_size
        return os.pread(self._log.fileno(), 20_000, max(size - 20_000, 0)).decode(errors="replace")

    def __del__(self) -> None:
        self._control.close()
        self._log.close()


class _Forked:
    """As much of a Popen as is needed of a run's process."""

    def __init__(
        self, pid: int, line: "_Line", stdout: IO[bytes], stderr: IO[bytes], held: ExitStack
    ) -> None:
        self.pid, self.stdout, self.stderr, self.returncode = pid, stdout, stderr, 0
        self._line, self._held = line, held

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._held:
            self.returncode = int(self._line.read(5) or -signal.SIGKILL)


class _Line:
    def __init__(self, ours: socket.socket) -> None:
        self.socket, self._read = ours, b""

    def read(self, seconds: float) -> str | None:
        """Empty if the other side has gone, and None if nothing came in time."""
        self.socket.settimeout(seconds)
        try:
            while b"\n" not in self._read and (more := self.socket.recv(100)):
                self._read += more
        except TimeoutError:
            return None
        except OSError:
            return ""
        line, _, self._read = self._read.partition(b"\n")
        return line.decode()


class Templates:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._templates: dict[_Kind, _Template] = {}  # the one that was used last comes last

    def fork(self, attempt: Attempt, start: Start) -> _Forked:
        """`start.command` is the Python, and the function."""
        python, function = start.command
        own = {name: value for name, value in start.variables.items() if name in start.of_the_run}
        shared = frozenset(start.variables.items() - own.items())
        # The folder's real place, since a deploy may point a link at another.
        kind = _Kind(python, start.folder.resolve(), tuple(attempt.job.preload), shared)
        for _ in range(_TRIES):
            template = self._template(kind)
            if forked := self._fork(attempt, template, kind, start.stdin, json.dumps([function, own])):
                return forked
        said = template.said()
        attempt.stderr.write(said.encode())
        cause = last_words(said) or "Its template kept dying."
        raise RunError(f"Preloading {', '.join(attempt.job.preload)} failed.\n{cause}")

    def _template(self, kind: _Kind) -> _Template:
        with self._lock:
            template = self._templates.pop(kind) if kind in self._templates else _Template(kind)
            self._templates[kind] = template
            if len(self._templates) > _MOST_TEMPLATES:
                self._templates.pop(next(iter(self._templates))).retire()
            return template

    def _fork(
        self, attempt: Attempt, template: _Template, kind: _Kind, stdin: IO[bytes] | None, call: str
    ) -> _Forked | None:
        assert stdin
        with ExitStack() as held:
            with ExitStack() as handed:
                ours, theirs = socket.socketpair()
                line, pipes = _Line(held.enter_context(ours)), [os.pipe(), os.pipe()]
                stdout, stderr = (held.enter_context(open(end, "rb", 0)) for end, _ in pipes)  # noqa: PTH123
                for _, end in pipes:
                    handed.callback(os.close, end)
                template.ask(
                    [stdin.fileno(), *(end for _, end in pipes), handed.enter_context(theirs).fileno()]
                )
            while (pid := line.read(0.1)) is None:
                if reason := attempt.stop_reason:
                    if reason == "timeout":  # its import hangs
                        template.kill_if_unused()
                    raise StoppedError(reason)
            if not pid.isdecimal():
                self._drop(kind, template)
                return None
            template.has_served = True
            ours.settimeout(None)
            ours.sendall(f"{call}\n".encode())
            return _Forked(int(pid), line, stdout, stderr, held.pop_all())

    def _drop(self, kind: _Kind, template: _Template) -> None:
        with self._lock:
            if self._templates.get(kind) is template:
                del self._templates[kind]
        template.retire()


templates = Templates()
