"""The program that calls a job's function. It imports nothing of Matins, so any Python can run it."""

from __future__ import annotations

import os
import sys

if __name__ == "__main__":
    sys.path[:1] = []  # this folder: its modules must not shadow the standard library's, or the user's

import json
from collections.abc import Awaitable
from functools import reduce
from importlib import import_module
from typing import Any


def invoke(module: object, function: str, arguments: dict[str, Any]) -> bytes:
    """Call a function, plain or async, and return its value as output."""
    target: Any = reduce(getattr, function.split("."), module)
    # Set where a pattern has allowed the call. What the module only imports, such as `run`, is not meant.
    if (home := os.environ.get("MATINS_CALL_DEFINED_IN")) and getattr(target, "__module__", None) != home:
        raise PermissionError(f"{function} is not defined in {home}, so no pattern of --allow-call covers it")
    value = target(**arguments)
    if isinstance(value, Awaitable):
        import asyncio

        value = asyncio.run(_awaited(value))
    return as_output(value)


def as_output(value: object) -> bytes:
    if isinstance(value, bytes):
        return value
    if isinstance(value, (dict, list, tuple)):
        try:
            value = json.dumps(value, ensure_ascii=False, default=str)
        except (TypeError, ValueError):
            value = repr(value)
    return b"" if value is None else str(value).encode(errors="replace")


async def _awaited(value: Awaitable[Any]) -> Any:
    return await value


def call(name: str) -> int:
    """With the arguments that are on standard input. Returns the exit code."""
    module, _, function = name.partition(":")
    arguments = json.load(sys.stdin)
    # The value returned is the output, so whatever the function prints goes to stderr.
    with os.fdopen(os.dup(1), "wb") as result:
        os.dup2(2, 1)
        try:
            result.write(invoke(import_module(module), function, arguments))
        except Exception as error:
            import traceback

            frames = error.__traceback__
            while frames and frames.tb_frame.f_code.co_filename == __file__:
                frames = frames.tb_next
            traceback.print_exception(type(error), error, frames)
            result.write(
                "".join(traceback.format_exception_only(type(error), error)).encode(errors="replace")
            )
            return 1
    return 0


if __name__ == "__main__":
    sys.path.insert(0, os.getcwd())  # noqa: PTH109
    sys.exit(call(sys.argv.pop()))
