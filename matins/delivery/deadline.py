"""Bounds a call that cannot be interrupted, by making it in a thread that can be left behind."""

import os
import threading
from collections.abc import Callable
from contextvars import copy_context
from functools import partial
from queue import Empty, SimpleQueue
from typing import TypeVar

_T = TypeVar("_T")

_MOST_IDLE = 64
# Not a ThreadPoolExecutor, whose threads Python waits for at exit, and which queues calls behind those that hang.
_idle: list[SimpleQueue[Callable[[], None]]] = []
os.register_at_fork(after_in_child=_idle.clear)


def within(seconds: float, function: Callable[[], _T], overdue: Exception) -> _T:
    """Calls `function` in a copy of the caller's context. Raises `overdue` if it is still under way by then."""
    outcomes: SimpleQueue[_T | BaseException] = SimpleQueue()

    def call() -> None:
        try:
            outcomes.put(function())
        except BaseException as error:
            outcomes.put(error)

    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="send", daemon=True).start()
    inbox.put(partial(copy_context().run, call))
    try:
        outcome = outcomes.get(timeout=seconds)
    except Empty:
        raise overdue from None
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome


def _serve(inbox: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        inbox.get()()
        if len(_idle) >= _MOST_IDLE:
            return
        _idle.append(inbox)
