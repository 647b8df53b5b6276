"""Ends all the processes of a run."""

import os
import signal
import time
from collections.abc import Collection
from contextlib import suppress

import psutil

# In each child's environment, so that one which has left both its session and its parent is still found.
MARK = "MATINS_TREE"


def end_trees(sessions: Collection[int], marks: Collection[str], grace: float) -> None:
    """SIGTERM, then after `grace` seconds SIGKILL.

    Processes are signalled one by one through psutil, which checks that an id still means the same process.
    """
    if not (members := _members(sessions, marks, set())):
        return
    _signal(members, signal.SIGTERM)
    deadline = time.monotonic() + grace
    while any(map(_alive, members)) and time.monotonic() < deadline:
        time.sleep(0.02)
    for _ in range(100):  # they may be forking as we go
        if not (members := _members(sessions, marks, members)):
            return
        _signal(members, signal.SIGKILL)
        time.sleep(0.02)


def kill_at_once(sessions: Collection[int], marks: Collection[str]) -> None:
    """Stop them all before any is killed, so that none sees another die and goes on."""
    for session in sessions:
        with suppress(OSError):
            os.killpg(session, signal.SIGSTOP)
    members = _members(sessions, marks, set())
    _signal(members, signal.SIGSTOP)
    _signal(members, signal.SIGKILL)


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _members(
    sessions: Collection[int], marks: Collection[str], known: set[psutil.Process]
) -> set[psutil.Process]:
    found = set(known)
    children: dict[int, list[psutil.Process]] = {}
    for pid in psutil.pids():
        if pid > 1 and pid != os.getpid():
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                children.setdefault(process.ppid(), []).append(process)
                if os.getsid(pid) in sessions or process.environ().get(MARK) in marks:
                    found.add(process)
    parents = [process for process in found if _alive(process)]
    for parent in parents:
        parents += children.pop(parent.pid, [])
    return set(filter(_alive, parents))


def _signal(processes: set[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)
