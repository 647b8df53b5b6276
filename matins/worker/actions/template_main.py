"""A template: it imports modules once, and forks a process for each run. Any Python from 3.9 on can run it.

Its standard input is a socket. Each message there brings a run's stdin, stdout and stderr, and a socket of the
run's own. On that, the template says `PID` or `stale`; the worker sends the call as a line of JSON; and whichever of
the run's process and the template first knows its exit code says that.
"""

from __future__ import annotations

import os
import sys

if __name__ == "__main__":
    sys.path[:1] = []  # this folder: its modules must not shadow the standard library's, or the user's

import ctypes
import gc
import json
import runpy
import select
import signal
import socket
import threading
import time
import traceback  # noqa: F401 - now, and not in each run that fails
from contextlib import suppress
from importlib import import_module
from typing import Any

_PR_SET_CHILD_SUBREAPER = 36
_libc = ctypes.CDLL(None) if sys.platform == "linux" else None


def _preload(modules: list[str]) -> None:
    for name in sorted(modules, key=lambda name: name != "django"):
        module = import_module(name)
        if name == "django":
            module.setup()
    # What an import has opened must not be shared by the runs.
    if "django.db" in sys.modules and sys.modules["django.conf"].settings.configured:
        for connection in sys.modules["django.db"].connections.all():
            connection.close()
            with suppress(Exception):  # only PostgreSQL has pools
                connection.close_pool()


def _versions(paths: list[str]) -> list[tuple[int, int] | None]:
    found: list[tuple[int, int] | None] = []
    for path in paths:
        try:
            status = os.stat(path)  # noqa: PTH116
            found.append((status.st_ctime_ns, status.st_ino))
        except OSError:
            found.append(None)
    return found


class _Code:
    """The files that have been imported."""

    def __init__(self, started: int) -> None:
        files = (getattr(each, "__dict__", {}).get("__file__") for each in list(sys.modules.values()))
        self._paths = [each for each in files if isinstance(each, str)]
        self._versions = _versions(self._paths)
        self._changed_meanwhile = any(
            each and started <= each[0] <= time.time_ns() for each in self._versions
        )

    def has_changed(self) -> bool:
        return self._changed_meanwhile or _versions(self._paths) != self._versions


def _say(run: socket.socket, word: object) -> None:
    with suppress(OSError):
        run.sendall(f"{word}\n".encode())


def _serve(control: socket.socket, code: _Code) -> tuple[list[int], socket.socket]:
    """Returns only in a forked process, with its three streams and its socket."""
    woken, wake = socket.socketpair()
    wake.setblocking(False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake.fileno())
    runs: dict[int, socket.socket] = {}
    sources, is_first = [control, woken], True
    while runs or control in sources:
        ready = select.select(sources, [], [])[0]
        if woken in ready:
            woken.recv(4096)
        for pid in list(runs):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                with runs.pop(pid) as run:
                    _say(run, os.waitstatus_to_exitcode(status))
        if control not in ready:
            continue
        if not (descriptors := socket.recv_fds(control, 1, 4)[1]):
            sources.remove(control)
            continue
        streams, run = descriptors[:3], socket.socket(fileno=descriptors[3])
        if not is_first and code.has_changed():
            with run:
                _say(run, "stale")
        elif pid := os.fork():
            runs[pid], is_first = run, False
            _say(run, pid)
        else:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for each in (control, woken, wake, *runs.values()):
                each.close()
            return streams, run
        for stream in streams:
            os.close(stream)
    os._exit(0)


def _run(streams: list[int], run: socket.socket, call: Any, threads: int) -> None:
    os.setsid()
    if _libc:  # a fork of ours still shows the template's variables, so it is found only while it stays our descendant
        _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if "numpy.random" in sys.modules:  # Python's own generator does this by itself
        sys.modules["numpy.random"].seed()
    run.set_inheritable(False)
    for number, each in enumerate(streams):
        os.dup2(each, number)
        os.close(each)
    with run.makefile("rb") as lines:
        if not (line := lines.readline()):
            os._exit(1)
    function, variables = json.loads(line)
    os.environ.update(variables)
    if threads > 1:
        print(
            "A preloaded module has started a thread, which no run has. Start it in the function.",
            file=sys.stderr,
        )
    code = call(function)
    _say(run, code)
    sys.exit(code)


def _main() -> None:
    started, control = time.time_ns(), socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    call = runpy.run_path(os.path.join(os.path.dirname(__file__), "call_main.py"))["call"]  # noqa: PTH118, PTH120
    sys.path.insert(0, os.getcwd())  # noqa: PTH109
    _preload(sys.argv[1:])
    del sys.argv[1:]
    threads = threading.active_count()
    gc.freeze()  # or each run's collector would copy all of our memory
    _run(*_serve(control, _Code(started)), call, threads)


if __name__ == "__main__":
    _main()
