"""Keeps what an inline function does to the worker's process from reaching other runs, as far as that can be done."""

import os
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
        self._variables: dict[str, str] = {}
        self._folder = ""
        self._imported: dict[str, str | None] = {}  # what imports have changed, with the worker's own values

    @contextmanager
    def calling(self) -> Iterator[None]:
        with self._lock:
            if not self._running:
                os._exit = _exit
                self._variables = dict(os.environ)
                with suppress(OSError):
                    self._folder = os.getcwd()  # noqa: PTH109
                self._pin()
            self._running += 1
        token = _guarded_pid.set(os.getpid())
        try:
            yield
        finally:
            _guarded_pid.reset(token)
            with self._lock:
                self._running -= 1
                if not self._running:
                    self._restore()

    @contextmanager
    def importing(self) -> Iterator[None]:
        """Variables that an import sets stay set for inline functions, since it will not happen again."""
        before = dict(os.environ)
        yield
        with self._lock:
            for name, value in os.environ.copy().items():
                if before.get(name) != value:
                    self._imported.setdefault(name, self._variables.get(name))
                    self._variables[name] = value

    def _pin(self) -> None:
        own = self._variables | self._imported
        pin_variables({name: value for name, value in own.items() if value is not None})

    def _restore(self) -> None:
        found = os.environ.copy()
        for name in found.keys() - self._variables.keys():
            os.environ.pop(name, None)
        os.environ.update(self._variables.items() - found.items())
        with suppress(OSError):
            os.chdir(self._folder)
        if not self._imported:
            pin_variables(None)


guard = InlineGuard()
