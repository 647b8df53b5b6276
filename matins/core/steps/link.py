"""Finds the journal of the run that this thread works for."""

import os
import sys
import threading
from contextvars import ContextVar
from typing import Protocol
from weakref import WeakKeyDictionary

from matins.core import run_context
from matins.core.errors import InputError, MatinsError
from matins.core.steps.channel import ADDRESS, STEP_KEY, Connection, as_bytes


class Paused(SystemExit):
    """Unwinds code that runs inside the worker. Neither `except Exception` nor an asyncio task stops this kind."""


class ReadAhead:
    """Finished steps that the main thread is expected to come to next."""

    def __init__(self) -> None:
        self.lines: list[bytes] = []
        self.key, self.used = b"", 0  # the step that they followed, and how many have been taken

    def take(self, group: str, arguments: bytes) -> bytes | None:
        start = b"%s %s " % (group.encode(), arguments)
        if self.used == len(self.lines) or not self.lines[self.used].startswith(start):
            return None
        self.used += 1
        return self.lines[self.used - 1][len(start) :]


class Link(Protocol):
    ahead: ReadAhead
    pid: int
    main_thread: int | None

    def request(self, *fields: bytes) -> list[bytes]: ...


class _SocketLink:
    def __init__(self, address: str) -> None:
        self.pid, self.main_thread = os.getpid(), threading.main_thread().ident
        self.ahead = ReadAhead()
        self._address, self._idle = address, [Connection(address)]
        self.is_over = self._idle[0].is_over

    def request(self, *fields: bytes) -> list[bytes]:
        try:
            connection = self._idle.pop()
        except IndexError:  # other threads are using them all
            connection = Connection(self._address)
        answer = connection.request(*fields)
        self._idle.append(connection)
        return answer


inside_worker: ContextVar[Link | None] = ContextVar("journal", default=None)
_inherited: WeakKeyDictionary[threading.Thread, Link] = WeakKeyDictionary()
_lone_tasks: WeakKeyDictionary[object, int] = WeakKeyDictionary()  # by event loop: a task's id, or 0
_to_worker: dict[int, _SocketLink] = {}  # by process, since a fork must not share a connection


def current_link() -> Link | None:
    """None outside a run."""
    pid = os.getpid()
    if link := _of_this_thread():
        return link if link.pid == pid else None
    if pid not in _to_worker:
        if not (address := os.environ.get(ADDRESS)):
            return None
        _to_worker.setdefault(pid, _SocketLink(address))
    return None if _to_worker[pid].is_over else _to_worker[pid]


def is_inside_worker() -> bool:
    """Also in a thread that an inline function has started."""
    return _of_this_thread() is not None


def hand_down(thread: threading.Thread) -> None:
    """To a thread that an inline function is starting, since that inherits no context."""
    if link := _of_this_thread():
        _inherited[thread] = link


def _of_this_thread() -> Link | None:
    return inside_worker.get() or (_inherited.get(threading.current_thread()) if _inherited else None)


def call_journal(link: Link, *fields: bytes) -> list[bytes]:
    ahead = link.ahead
    if ahead.lines and threading.get_ident() == link.main_thread:
        link.request(b"used", ahead.key, b"%d" % ahead.used)
        ahead.lines, ahead.used = [], 0
    answer = link.request(*fields)
    if answer[0] == b"refused":
        raise InputError(answer[1].decode())
    if answer[0] == b"over":
        raise MatinsError(
            "The run that started this thread has ended, so it can take no steps. Start threads inside the function."
        )
    return answer


def whereabouts(link: Link) -> tuple[bytes, bytes, bytes]:
    """The step that this code is inside, who is calling, and the flag for code whose order may differ on a replay."""
    thread = threading.get_ident()
    flags = b"" if thread == link.main_thread and _is_lone_task() else b"unordered"
    return as_bytes(run_context.get(STEP_KEY)), b"%d %d" % (link.pid, thread), flags


def _is_lone_task() -> bool:
    """Also true outside asyncio. A task that was alone at its loop's first step is the one that starts the others."""
    if (asyncio := sys.modules.get("asyncio")) is None:
        return True
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        return True
    if loop not in _lone_tasks:
        _lone_tasks[loop] = id(asyncio.current_task()) if len(asyncio.all_tasks()) == 1 else 0
    return _lone_tasks[loop] == id(asyncio.current_task())
