"""Bounds a call that cannot be interrupted, by making it in a thread that can be left behind."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

_T = TypeVar("_T")
_Inbox = SimpleQueue[tuple[Callable[[], Any], Future[Any]]]

# Not a ThreadPoolExecutor, whose threads Python waits for at exit, and which queues calls behind those that hang.
_idle: list[_Inbox] = []
os.register_at_fork(after_in_child=_idle.clear)


def within(seconds: float, function: Callable[[], _T]) -> Future[_T] | None:
    """The finished call, made in the caller's context; or None if it is still under way."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="send", daemon=True).start()
    outcome: Future[_T] = Future()
    inbox.put((partial(copy_context().run, function), outcome))
    return outcome if wait([outcome], seconds).done else None


def _serve(inbox: _Inbox) -> None:
    while True:
        _call(*inbox.get())
        _idle.append(inbox)


def _call(function: Callable[[], Any], outcome: Future[Any]) -> None:
    try:
        outcome.set_result(function())
    except BaseException as error:
        outcome.set_exception(error)
