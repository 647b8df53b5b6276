"""Ids. All but a job's are derived, so that a repeated step makes nothing new."""

import os
import re
from hashlib import sha256

_spare_tokens: list[str] = []
os.register_at_fork(after_in_child=_spare_tokens.clear)


def derive(*parts: object) -> str:
    return sha256("\0".join(map(str, parts)).encode()).hexdigest()[:16]


def new_job_id() -> str:
    return os.urandom(6).hex()


def is_job_id(text: str) -> bool:
    """Whether an id from elsewhere is safe in our keys, events and URLs."""
    return re.fullmatch(r"[a-z0-9][a-z0-9_-]{3,63}", text) is not None and text != "self"


def new_token() -> str:
    """Random and never a counter: after a failover a counter can repeat."""
    while True:
        try:
            return _spare_tokens.pop()
        except (
            IndexError
        ):  # many at once, since each system call hands a busy worker's interpreter to another thread
            _spare_tokens.extend(os.urandom(8 * 64).hex(" ", 8).split())


def scheduled_run_id(job_id: str, occurrence: int) -> str:
    return derive("scheduled", job_id, occurrence)


def requested_run_id(job_id: str, token: str) -> str:
    return derive("requested", job_id, token)


def entry_id(run_id: str, target: str, which: str) -> str:
    """`which` tells a run's messages apart: its result, or one of its notices."""
    return derive("entry", run_id, target, which)
