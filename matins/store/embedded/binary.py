"""Chooses the server program for a data folder."""

import fcntl
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from matins.core.distribution import require_full
from matins.core.errors import StoreUnavailableError

_OLDEST = 7
_VALKEY = "valkey-server >=8"


class _Server(NamedTuple):
    path: str
    kind: str
    major: int


def server_for(folder: Path, announce: Callable[[str], None]) -> str:
    """A server from PATH, else a fetched Valkey; but never another kind, or an older one, than wrote the data."""
    memory = folder / "server.json"
    writer = _remembered(memory)
    for server in _candidates(writer, announce):
        if (
            server
            and server.major >= (writer.major if writer else _OLDEST)
            and (not writer or server.kind == writer.kind)
        ):
            if server != writer:
                draft = memory.with_suffix(".new")
                draft.write_text(json.dumps(server._asdict()))
                draft.replace(memory)
            return server.path
    wanted = f"{writer.kind}-server {writer.major}" if writer else f"valkey-server or redis-server {_OLDEST}"
    raise StoreUnavailableError(
        f"The data in {folder} needs {wanted} or later. Install it, and put it on PATH."
    )


def _remembered(memory: Path) -> _Server | None:
    try:
        return _Server(**json.loads(memory.read_text())) if memory.exists() else None
    except (ValueError, TypeError):
        raise StoreUnavailableError(
            f"{memory} is damaged. It names the server that wrote your data: put that one on PATH, and remove the file."
        ) from None


def _candidates(writer: _Server | None, announce: Callable[[str], None]) -> Iterator[_Server | None]:
    for name in ("valkey-server", "redis-server", *([writer.path] if writer else [])):
        yield _identify(shutil.which(name))
    if not writer or writer.kind == "valkey":
        yield _identify(_fetched(announce))


def _identify(path: str | None) -> _Server | None:
    if path is None:
        return None
    try:
        said = subprocess.run(
            [path, "--version"], capture_output=True, text=True, timeout=30, check=False
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    version = re.search(r"\bv=(\d+)", said)
    # Valkey also installs itself as redis-server, and then gives that name.
    valkey = "valkey" in (said + Path(path).resolve().name).lower()
    return version and _Server(str(Path(path).absolute()), "valkey" if valkey else "redis", int(version[1]))


def _fetched(announce: Callable[[str], None]) -> str:
    cache = user_cache_path("matins")
    prefix = cache / "valkey"
    program, complete = prefix / "bin" / "valkey-server", prefix / ".complete"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "fetch.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (complete.exists() and program.exists()):
            require_full(
                "MATINS_REDIS_URL is not set, and no Redis or Valkey is on PATH. Fetching one",
                "Or set MATINS_REDIS_URL to the store that your workers use.",
            )
            announce(
                f"No Redis or Valkey on PATH. Fetching Valkey from conda-forge into {prefix}, this once."
            )
            shutil.rmtree(prefix, ignore_errors=True)
            # A process of its own: the fetcher needs an event loop, and our caller may be running one.
            command = [sys.executable, "-P", "-m", "matins.store.embedded.fetch", str(prefix), _VALKEY]
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
            )
            if done.returncode or not program.exists():
                cause = (done.stderr.strip().splitlines() or ["no reason given"])[-1]
                raise StoreUnavailableError(
                    f"Could not fetch Valkey: {cause}. Install valkey-server or redis-server, "
                    "or set MATINS_REDIS_URL to a server of your own."
                )
            complete.touch()
    return str(program)
