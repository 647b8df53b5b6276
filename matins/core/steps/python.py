"""`matins.step` and `matins.sleep`."""

import json
import os
import time
import warnings
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial, wraps
from inspect import isawaitable, iscoroutine, iscoroutinefunction
from typing import Any, TypeVar, overload

from matins.core import run_context
from matins.core.errors import InputError
from matins.core.model.ids import derive
from matins.core.steps import channel, failures
from matins.core.steps.channel import as_bytes
from matins.core.steps.link import call_journal, current_link, whereabouts

_T = TypeVar("_T")
_Function = TypeVar("_Function", bound=Callable[..., Any])
_MISSING: Any = object()
_as_json = json.JSONEncoder(allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode
_outline = json.JSONEncoder(default=lambda _: None, skipkeys=True).encode


@overload
def step(name: _Function, /) -> _Function: ...
@overload
def step(
    name: str = "", /, *, retries: int = 0, retry_wait: float = 1
) -> Callable[[_Function], _Function]: ...
@overload
def step(
    name: str,
    function: Callable[..., _T],
    /,
    *args: Any,
    retries: int = 0,
    retry_wait: float = 1,
    **kwargs: Any,
) -> _T: ...
def step(
    name: Any = "",
    function: Any = _MISSING,
    /,
    *args: Any,
    retries: int = 0,
    retry_wait: float = 1,
    **kwargs: Any,
) -> Any:
    """Call a function once in this run. On a later attempt, return what it returned then.

    The value must be JSON. For an async function, await the result. With no function, this is a decorator.
    If the function raises, it is called up to `retries` more times: after `retry_wait` seconds, and then twice that.
    """
    if not (
        isinstance(retries, int) and isinstance(retry_wait, int | float) and retries >= 0 and retry_wait >= 0
    ):
        raise InputError(
            "A step's retries is a count, and its retry_wait is in seconds. Neither may be negative."
        )
    if function is _MISSING and not kwargs:
        decorate = partial(_decorated, retries=retries, retry_wait=retry_wait)
        return decorate("", name) if callable(name) else partial(decorate, name)
    if not (isinstance(name, str) and callable(function)):
        raise InputError(
            'A step takes a name, a function and its arguments: matins.step("fetch", fetch, "2027-01")'
        )
    return _Step(name, function, args, kwargs, retries, retry_wait).start()


def sleep(span: str | float | timedelta | datetime, /) -> "_Over":
    """Wait, holding no process: for a span such as "2h", for so many seconds, or until a time.

    The run then starts again from the top, and its finished steps and sleeps are not repeated.
    """
    if isinstance(span, datetime):
        spelled = span.isoformat()
    elif isinstance(span, timedelta | int | float):
        spelled = f"{max(span.total_seconds() if isinstance(span, timedelta) else span, 0):.3f}s"
    else:
        spelled = str(span)
    try:
        link = current_link()
    except channel.WorkerGoneError:
        channel.stop_here()
        raise
    if link:
        call_journal(link, b"sleep", as_bytes(spelled[:200]), *whereabouts(link))
    else:
        from matins.core.steps.plain_sleep import plain_sleep

        plain_sleep(spelled)
    return _Over()


class _Over:
    """Lets async code write `await matins.sleep(…)`."""

    def __await__(self) -> Generator[None, None, None]:
        yield from ()


def _decorated(name: str, function: Callable[..., Any], *, retries: int, retry_wait: float) -> Any:
    def call(*args: Any, **kwargs: Any) -> Any:
        return _Step(name or function.__name__, function, args, kwargs, retries, retry_wait).start()

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        return await call(*args, **kwargs)

    return wraps(function)(call_async if iscoroutinefunction(function) else call)


class _Step:
    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        retries: int,
        retry_wait: float,
    ) -> None:
        self._name, self._function, self._args, self._kwargs = name, function, args, kwargs
        self._retries, self._retry_wait, self._failures = retries, retry_wait, 0
        self._link, self._key, self._caller = current_link(), b"", b""

    def start(self) -> Any:
        return self._run_async() if iscoroutinefunction(self._function) else self._run()

    def _run(self) -> Any:
        if (value := self._begin()) is not _MISSING:
            return value
        with self._under_way():
            while True:
                try:
                    value = self._function(*self._args, **self._kwargs)
                    break
                except Exception as error:
                    time.sleep(self._failed(error))
        return self._succeeded(value)

    async def _run_async(self) -> Any:
        import asyncio

        if (value := self._begin()) is not _MISSING:
            return value
        with self._under_way():
            while True:
                try:
                    value = await self._function(*self._args, **self._kwargs)
                    break
                except Exception as error:
                    await asyncio.sleep(self._failed(error))
        return self._succeeded(value)

    def _begin(self) -> Any:
        """Its recorded value, if it has one."""
        if self._link is None:
            self._key = os.urandom(16).hex().encode()
            return _MISSING
        parent, self._caller, flags = whereabouts(self._link)
        name, arguments = as_bytes(self._name[:1000]), digest([self._args, self._kwargs])
        link, may_read_ahead = self._link, not (parent or flags)
        if may_read_ahead and link.ahead.lines and (known := link.ahead.take(_group(name), arguments)):
            return _loaded(known)
        verdict, self._key, value = call_journal(
            link, b"begin", b"python", name, parent, arguments, self._caller, flags
        )
        if verdict == b"ok" and may_read_ahead and (lines := call_journal(link, b"ahead", self._key)[1]):
            link.ahead.key, link.ahead.lines = self._key, lines.split(b"\n")
        if verdict == b"error":
            if (error := failures.restored(value)) is not None:
                raise error
            self._tell(b"again", self._caller, b"")
        return _loaded(value) if verdict == b"ok" else _MISSING

    @contextmanager
    def _under_way(self) -> Iterator[None]:
        try:
            with run_context.extended({channel.STEP_KEY: self._key.decode()}):
                yield
        except BaseException:
            self._tell(b"leave")
            raise

    def _failed(self, error: Exception) -> float:
        """The seconds until its next try. If it has none, the error is raised."""
        self._failures += 1
        if self._failures > self._retries:
            self._record_failure(error)
            raise error
        self._tell(b"again", self._caller, as_bytes(failures.described(error)))
        return channel.pause_before_retry(self._retry_wait, self._failures)

    def _record_failure(self, error: Exception) -> None:
        self._tell(b"end", b"error", failures.kept(error), as_bytes(failures.described(error)))

    def _succeeded(self, value: object) -> Any:
        try:
            text = _as_json(value)
            encoded = text.encode(errors="surrogatepass")
            problem = channel.TOO_LARGE if len(encoded) > channel.MAX_VALUE else None
        except (TypeError, ValueError, RecursionError) as error:
            problem = _why_not_json(value, error)
        if problem is None:
            self._tell(b"end", b"ok", encoded, b"")
            return json.loads(text)  # as a replay would have it
        refusal = InputError(f"The value of step {self._name!r} {problem}")
        if self._link is None:
            warnings.warn(f"In a run, this would fail: {refusal}", stacklevel=5)
            return value
        if iscoroutine(value):
            value.close()
        self._record_failure(refusal)
        raise refusal

    def _tell(self, what: bytes, *fields: bytes) -> None:
        if self._link:
            call_journal(self._link, what, self._key, *fields)


def digest(value: object) -> bytes:
    """Tells apart the calls of one name that are made side by side. What is not JSON counts for nothing."""
    try:
        return b"%x" % zlib.crc32(_outline(value).encode())
    except (ValueError, RecursionError):
        return b""


def _group(name: bytes) -> str:
    return derive("", "python", name.decode())


def _loaded(value: bytes) -> Any:
    return json.loads(value.decode(errors="surrogatepass"))


def _why_not_json(value: object, error: Exception) -> str:
    if isawaitable(value):
        return "has yet to be awaited. Give the step the async function itself, and then its arguments."
    return (
        f"is not JSON: {error}. Return text, numbers, lists and dicts, or write a file and return its path."
    )
