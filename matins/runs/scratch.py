"""A worker's own temporary folder. A worker that is killed cannot remove it, so the next one on that machine does.

Each holds a lock on its folder, which ends with its process. A process id would not do: containers can share /tmp.
"""

import atexit
import fcntl
import math
import os
import shutil
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

_PREFIX = "matins-worker-"
_lock = threading.Lock()
_folder, _seen_at = "", -math.inf


def scratch_folder() -> str:
    """It is made anew if something that tidies /tmp has removed it."""
    global _folder, _seen_at
    if time.monotonic() - _seen_at < 1:  # a look for each run would slow a busy worker
        return _folder
    with _lock:
        try:
            _folder = _folder if os.path.isdir(_folder) else _make_folder()  # noqa: PTH112 - never raises
        except OSError:  # most runs need none
            return tempfile.gettempdir()
        _seen_at = time.monotonic()
        return _folder


def _make_folder() -> str:
    for left in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            descriptor = _locked(left)
            shutil.rmtree(left, ignore_errors=True)
            os.close(descriptor)
    # It gets its name only once it is locked, or another worker could take it for a dead one's.
    new = Path(tempfile.mkdtemp(prefix="matins-new-"))
    _locked(new)
    folder = new.rename(new.with_name(_PREFIX + os.urandom(8).hex()))
    atexit.register(_remove, folder, os.getpid())
    return str(folder)


def _locked(folder: Path) -> int:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # and not a process that an inline function has forked
        shutil.rmtree(folder, ignore_errors=True)
