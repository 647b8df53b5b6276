"""Keeps what an inline function does to the worker's process from reaching other runs, as far as that can be done."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import NoReturn

from matins.runs.environment import pin_variables

_real_exit = os._exit
# A process that the function forks inherits this, and must still be able to exit.
_guarded_pid: ContextVar[int] = ContextVar("guarded process")


def _exit(status: int) -> NoReturn:
    if _guarded_pid.get(None) == os.getpid():
        raise SystemExit(status)
    _real_exit(status)


class InlineGuard:
    """All threads share one environment and one working directory, so those go back when the last function ends."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running = 0
        self._variables: dict[str, str] = {}  # the worker's own
        self._folder = ""
        # An import happens once, so the variables that it set are set again for later calls.
        self._imported: dict[str, str] = {}
        self._imported_in_call: dict[str, dict[str, str]] = {}  # by the function's module

    @contextmanager
    def calling(self, module: str) -> Iterator[None]:
        with self._lock:
            if not self._running:
                os._exit = _exit
                self._variables = dict(os.environ)
                with suppress(OSError):
                    self._folder = os.getcwd()  # noqa: PTH109
                pin_variables(self._variables)
            self._running += 1
            os.environ.update(self._imported | self._imported_in_call.get(module, {}))
        token, modules = _guarded_pid.set(os.getpid()), len(sys.modules)
        try:
            yield
        finally:
            _guarded_pid.reset(token)
            with self._lock:
                if len(sys.modules) > modules:
                    self._imported_in_call[module] = _changes(self._variables)
                self._running -= 1
                if not self._running:
                    self._restore()

    @contextmanager
    def importing(self) -> Iterator[None]:
        before = dict(os.environ)
        yield
        with self._lock:
            self._imported |= _changes(before)

    def _restore(self) -> None:
        found = os.environ.copy()
        for name in found.keys() - self._variables.keys():
            os.environ.pop(name, None)
        os.environ.update(self._variables.items() - found.items())
        with suppress(OSError):
            os.chdir(self._folder)
        pin_variables(None)


def _changes(before: dict[str, str]) -> dict[str, str]:
    return dict(os.environ.copy().items() - before.items())


guard = InlineGuard()
