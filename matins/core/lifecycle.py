"""Starting and stopping a role's process."""

import gc
import os
import resource
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path

# Set by `matins up`: our standard input is a pipe that closes when it dies.
SUPERVISED = "MATINS_SUPERVISED"
_M_ARENA_MAX = -8  # from glibc's malloc.h

stopping = threading.Event()  # take no new work
hurrying = threading.Event()  # asked twice: do not wait for the work in hand
_forked_by_supervisor = threading.Event()


def is_supervised() -> bool:
    return _forked_by_supervisor.is_set() or bool(os.environ.get(SUPERVISED))


def note_forked_by_supervisor() -> None:
    _forked_by_supervisor.set()


def prepare(on_stop: Callable[[], None] | None = None) -> None:
    """Take over the stop signals, and set the process up for a long life."""

    def stop(*_: object) -> None:
        (hurrying if stopping.is_set() else stopping).set()
        if on_stop:
            on_stop()

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
            signal.signal(number, stop)
    _use_one_heap()
    if is_supervised():
        threading.Thread(target=_stop_with_supervisor, name="supervisor", daemon=True).start()
    allow_open_files(10_000)  # macOS starts a process with 256
    gc.freeze()  # what is loaded by now lives as long as we do
    gc.set_threshold(5000)


def _use_one_heap() -> None:
    """glibc gives threads heaps of their own, and each creeps up to its own peak. With the GIL they gain nothing."""
    import ctypes
    import platform

    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def wait_request(home: Path) -> Path:
    """The file by which `matins down --wait` asks the home's `matins up` to cut no run short."""
    return home / "up.wait"


def must_wait_for_runs(home: Path) -> bool:
    return is_supervised() and wait_request(home).exists()


def _stop_with_supervisor() -> None:
    while os.read(sys.stdin.fileno(), 1):
        pass
    if not stopping.is_set():
        os.kill(os.getpid(), signal.SIGTERM)


def allow_open_files(wanted: int) -> int:
    """Raise our own limit as far as that takes and is allowed. Returns how many of the wanted we may have."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return wanted
    most = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
    except (ValueError, OSError):  # macOS has a ceiling below the hard limit
        return soft
    return most
