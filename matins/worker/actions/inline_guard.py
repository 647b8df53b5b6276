"""Keeps what an inline function does to the worker's process from reaching other runs, as far as that can be done."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import NoReturn

from matins.core.steps.link import hand_down
from matins.runs.environment import pin_variables

_CHANGES = frozenset({"os.putenv", "os.unsetenv", "os.chdir"})
_real_exit, _real_start = os._exit, threading.Thread.start
# A process that the function forks inherits this, and must still be able to exit.
_guarded_pid: ContextVar[int] = ContextVar("guarded process")


def _exit(status: int) -> NoReturn:
    if _guarded_pid.get(None) == os.getpid():
        raise SystemExit(status)
    _real_exit(status)


def _start(thread: threading.Thread) -> None:
    hand_down(thread)
    _real_start(thread)


class InlineGuard:
    """All threads share one environment and one working directory, so those go back when the last function ends."""

    def __init__(self) -> None:
        self._lock = threading.RLock()  # the guard's own changes reach `_before_change` too
        self._running = 0
        self._watching = False
        self._variables: dict[str, str] | None = None  # the worker's own, once something has changed
        self._folder = ""
        # An import happens once, so the variables that it set are set again for later calls.
        self._imported: dict[str, str] = {}
        self._imported_in_call: dict[str, dict[str, str]] = {}  # by the function's module

    @contextmanager
    def calling(self, module: str) -> Iterator[None]:
        with self._lock:
            if not self._watching:
                self._watching, os._exit = True, _exit
                threading.Thread.start = _start  # type: ignore[method-assign,assignment]
                sys.addaudithook(self._before_change)
            self._running += 1
            os.environ.update(self._imported | self._imported_in_call.get(module, {}))
        token, modules = _guarded_pid.set(os.getpid()), len(sys.modules)
        try:
            yield
        finally:
            _guarded_pid.reset(token)
            with self._lock:
                self._running -= 1
                if self._variables is not None and len(sys.modules) > modules:
                    self._imported_in_call[module] = _changes(self._variables)
                if self._variables is not None and not self._running:
                    self._restore(self._variables)

    @contextmanager
    def importing(self) -> Iterator[None]:
        before = dict(os.environ)
        yield
        with self._lock:
            self._imported |= _changes(before)

    def _before_change(self, event: str, _arguments: object) -> None:
        """Few functions change anything, and to copy the environment for each would slow a worker by a fifth."""
        if event in _CHANGES and self._running:
            with self._lock:
                if self._running and self._variables is None:
                    self._variables = dict(os.environ)
                    with suppress(OSError):
                        self._folder = os.getcwd()  # noqa: PTH109
                    pin_variables(self._variables)

    def _restore(self, variables: dict[str, str]) -> None:
        found = os.environ.copy()
        for name in found.keys() - variables.keys():
            os.environ.pop(name, None)
        os.environ.update(variables.items() - found.items())
        with suppress(OSError):
            os.chdir(self._folder)
        self._variables = None
        pin_variables(None)


def _changes(before: dict[str, str]) -> dict[str, str]:
    return dict(os.environ.copy().items() - before.items())


guard = InlineGuard()
