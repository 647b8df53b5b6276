"""The variables of the run, or the send, that this thread or task is working on.

A variable is unset (reads fall back to `os.environ`), explicitly empty (no fallback), or set.
Inside a run each of ours starts explicitly empty, so that nothing is inherited from another job or
from the worker's environment. A child process has them all unset, and finds them in its environment.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import Context, ContextVar
from typing import TypeVar

_T = TypeVar("_T")

_NAMES = (
    "MATINS_JOB_ID",
    "MATINS_JOB_NAME",
    "MATINS_TENANT",
    "MATINS_RUN_ID",
    "MATINS_ATTEMPT",
    "MATINS_SCHEDULED_FOR",
    "MATINS_INPUT_FILE",
    "MATINS_INPUTS",
    "MATINS_LEADER_STATE",
    "MATINS_FILES",
    "MATINS_DELIVER_PLATFORM",
    "MATINS_DELIVER_CHAT_ID",
    "MATINS_DELIVER_THREAD_ID",
    "MATINS_ORIGIN_PLATFORM",
    "MATINS_ORIGIN_CHAT_ID",
    "MATINS_ORIGIN_THREAD_ID",
)
_values: ContextVar[Mapping[str, str]] = ContextVar("matins")
asked_for: set[str] = set()  # the folders for files that `get` has made, until their runs remove them


def get(name: str, default: str = "") -> str:
    """The variable's value in this run. `default` serves only where it is set nowhere."""
    value = _values.get({}).get(name)
    if value and name == "MATINS_FILES":  # made only now, since most inline functions never ask for it
        asked_for.add(value)
        os.makedirs(value, 0o700, exist_ok=True)  # noqa: PTH103
    return os.environ.get(name, default) if value is None else value


def own() -> Mapping[str, str]:
    """Without those that `get` would find in the environment."""
    return _values.get({})


@contextmanager
def origin(platform: str, chat_id: str = "", thread_id: str | None = None) -> Iterator[None]:
    """Jobs that are added inside the block, by this thread or task, remember this chat as their origin."""
    place = {"PLATFORM": platform, "CHAT_ID": chat_id, "THREAD_ID": thread_id or ""}
    with extended({f"MATINS_ORIGIN_{name}": str(value) for name, value in place.items()}):
        yield


@contextmanager
def extended(values: Mapping[str, str]) -> Iterator[None]:
    token = _values.set({**_values.get({}), **values})
    try:
        yield
    finally:
        _values.reset(token)


def chat(role: str) -> dict[str, str]:
    """The chat that the DELIVER or ORIGIN variables name."""
    return {name: get(f"MATINS_{role}_{name.upper()}") for name in ("platform", "chat_id", "thread_id")}


def completed(values: Mapping[str, str]) -> dict[str, str]:
    return {**dict.fromkeys(_NAMES, ""), **values}


def isolated(values: Mapping[str, str], function: Callable[[], _T]) -> _T:
    """Call `function` in a fresh context. The calling thread's own variables stay as they are."""
    fresh = Context()
    fresh.run(_values.set, completed(values))
    return fresh.run(function)
