"""Who is acting, for the audit trail. Each way in says so, and the store writes it with the change."""

import getpass
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import NamedTuple

from matins.core import run_context


class Actor(NamedTuple):
    name: str
    via: str


_actor: ContextVar[Actor | None] = ContextVar("actor", default=None)
_of_process = {"via": "python"}


def current_actor() -> Actor:
    if actor := _actor.get():
        return actor
    if job_id := run_context.get("MATINS_JOB_ID"):
        return Actor(f"job {job_id}", "run")
    return Actor(_of_process.get("name") or local_user(), _of_process["via"])


@contextmanager
def acting_as(name: str, via: str) -> Iterator[None]:
    token = _actor.set(Actor(name, via))
    try:
        yield
    finally:
        _actor.reset(token)


def set_way_in(via: str, name: str = "") -> None:
    """For all of this process. The actor is its user, unless it has a `name`."""
    _of_process.update(via=via, name=name)


def local_user() -> str:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return f"user {os.getuid()}"
