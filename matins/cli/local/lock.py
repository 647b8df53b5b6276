"""The lock by which `matins down` finds a home's `matins up`."""

import fcntl
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from matins.core import lifecycle
from matins.core.errors import InputError, MatinsError


class UpLock:
    """The file holds a process id, which means something only while the file is locked."""

    def __init__(self, home: Path) -> None:
        self._path = home / "up.lock"
        self._wait_request = lifecycle.wait_request(home)

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file = self._path.open("a+")
        except OSError as error:
            raise InputError(
                f"Cannot write {self._path}: {error.strerror}. Set MATINS_HOME to a folder of yours."
            ) from None
        with file:
            if not _take(file):
                raise MatinsError(
                    f"`matins up` is already running for this home, as process {self._path.read_text()}. "
                    "Stop it with `matins down`, or add capacity with `matins worker`."
                )
            self._wait_request.unlink(missing_ok=True)
            file.truncate(0)
            file.write(str(owner := os.getpid()))
            file.flush()
            try:
                yield
            finally:
                if os.getpid() == owner:  # and not a role that was forked from it
                    file.truncate(0)
                    self._wait_request.unlink(missing_ok=True)

    def stop_running(self, on_slow: Callable[[], None], *, wait_for_runs: bool = False) -> bool:
        """Ask `up` to drain, and wait until it has. False if it is not running."""
        if not self._path.is_file():
            return False
        if not os.access(self._path, os.R_OK):
            raise MatinsError(
                f"{self._path} is another user's. Run `matins down` as the user who ran `matins up`."
            )
        with self._path.open() as file:
            asked, polls = False, 0
            while not _take(file):
                if not asked and (pid := self._path.read_text()).isdecimal() and int(pid) > 0:
                    self._ask(int(pid), wait_for_runs)
                    asked = True
                time.sleep(0.05)
                if (polls := polls + 1) == 60:
                    on_slow()
            return asked

    def _ask(self, pid: int, wait_for_runs: bool) -> None:
        # If it has been asked to wait already, a further signal would tell it to hurry.
        with suppress(FileExistsError, ProcessLookupError):
            if wait_for_runs:
                self._wait_request.touch(exist_ok=False)
            os.kill(pid, signal.SIGTERM)


def _take(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
