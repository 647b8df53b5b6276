"""Starts and stops the embedded server."""

import fcntl
import os
import stat
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from socket import AF_UNIX, socket
from typing import IO
from urllib.parse import quote

from redis import exceptions

from matins.core import run_context
from matins.core.errors import InputError, StoreUnavailableError
from matins.core.model.ids import derive
from matins.store.connection import connect

_LONGEST_SOCKET_PATH = 100  # the limit is 107 bytes on Linux, and 103 on macOS
_PATIENCE = 300  # seconds for a large store to load, or to stop

_OPTIONS = {
    "port": "0",
    "unixsocketperm": "600",
    "appendonly": "yes",
    "appendfsync": "always",
    "maxmemory-policy": "noeviction",
    "save": "",
    "hz": "2",
    # Plain commands in place of a snapshot, so that the data is not tied to one server's RDB version.
    "aof-use-rdb-preamble": "no",
}


class EmbeddedStore:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.folder = home / "store"
        self.socket = self.folder / "redis.sock"
        if len(os.fsencode(self.socket)) > _LONGEST_SOCKET_PATH:
            # Not TMPDIR: it differs between a user's shells and services, which must all find one socket.
            self.socket = Path(f"/tmp/matins-{os.getuid()}/{derive(os.fsencode(home))}.sock")
        self.url = f"unix://{quote(os.fsencode(self.socket))}"

    def check_socket_folder(self) -> None:
        """Outside the home, another user could have made the folder, and be listening in it."""
        if self.socket.parent != self.folder:
            _make_private(self.socket.parent)

    def listening(self) -> bool:
        self.check_socket_folder()
        with socket(AF_UNIX) as probe:
            probe.settimeout(1)
            return probe.connect_ex(str(self.socket)) == 0

    def ensure(self) -> None:
        """Return once the server answers, having started it if need be."""
        if self.listening() and self._ready():
            return
        if run_context.get("MATINS_RUN_ID"):
            raise StoreUnavailableError(
                f"The embedded store in {self.home} is not running, and a command inside a run never starts "
                "it. If Matins uses your own Redis, give the job --env MATINS_REDIS_URL."
            )
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.mkdir(mode=0o700, exist_ok=True)
            with self._starting():
                self._await_ready(self._spawn())
        except OSError as error:
            raise InputError(
                f"Cannot keep the store in {self.folder}: {error.strerror}. Set MATINS_HOME to a folder of yours."
            ) from None

    def stop(self) -> bool:
        """False if it was not running."""
        if not self.listening():
            return False
        with self._starting(), connect(self.url) as redis:
            with suppress(exceptions.ConnectionError, exceptions.TimeoutError):
                redis.shutdown()
            for _ in _polls():
                with self._data_lock() as lock:
                    if lock:
                        return True
        raise StoreUnavailableError(f"The embedded store did not stop. See {self.folder / 'server.log'}.")

    @contextmanager
    def _starting(self) -> Iterator[None]:
        with (self.folder / "start.lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    @contextmanager
    def _data_lock(self) -> Iterator[IO[str] | None]:
        """None while a server lives. The server inherits this lock, so two can never write one folder."""
        with (self.folder / "data.lock").open("w") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                yield None
            else:
                yield file

    def _spawn(self) -> subprocess.Popen[bytes] | None:
        from matins.store.embedded.binary import server_for

        with self._data_lock() as lock:
            if lock is None:
                return None
            options = {**_OPTIONS, "dir": str(self.folder), "unixsocket": str(self.socket)}
            command = [server_for(self.folder, _announce)]
            command += [word for name, value in options.items() for word in (f"--{name}", value)]
            with (self.folder / "server.log").open("w") as log:
                # Its own session, so that Ctrl-C cannot end it while workers drain.
                return subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=self.folder,
                    env={},
                    pass_fds=[lock.fileno()],
                    start_new_session=True,
                )

    def _await_ready(self, process: subprocess.Popen[bytes] | None) -> None:
        log = self.folder / "server.log"
        for waited in _polls():
            if self._ready():
                if process:
                    process.returncode = 0  # it is meant to outlive us, so Popen need not warn of that
                return
            if process and process.poll() is not None:
                said = "\n".join(log.read_text(errors="replace").strip().splitlines()[-3:])
                raise StoreUnavailableError(
                    f"The embedded store would not start, and its data is untouched. The end of {log}:\n{said}\n"
                    f"If its data is damaged, move {self.folder} aside and run `matins restore`; with no backup, "
                    "run valkey-check-aof --fix on a copy of it."
                )
            if not process and waited > 3 and not self._loading():
                break
        raise StoreUnavailableError(
            f"The embedded store's server is running, but does not answer at {self.socket}. "
            f"End that process and try again; its id is in {log}."
        )

    def _ready(self) -> bool:
        return self._ping() is None

    def _loading(self) -> bool:
        return isinstance(self._ping(), exceptions.BusyLoadingError)

    def _ping(self) -> exceptions.RedisError | None:
        try:
            with connect(self.url) as redis:
                redis.ping()
        except (exceptions.ConnectionError, exceptions.TimeoutError) as error:
            return error
        except exceptions.ResponseError:
            pass  # it answers; the caller's own command will hear what is wrong
        return None


def _polls() -> Iterator[float]:
    start = time.monotonic()
    while (waited := time.monotonic() - start) < _PATIENCE:
        yield waited
        time.sleep(0.01)


def _make_private(folder: Path) -> None:
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise StoreUnavailableError(
            f"{folder} is not a folder that only you can open, so the store's socket cannot go there. "
            "Remove it, or set MATINS_HOME to a shorter path."
        )


def _announce(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
