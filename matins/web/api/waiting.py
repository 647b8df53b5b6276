"""Waits on the client's blocking iterators."""

from collections.abc import AsyncIterator, Iterator
from typing import TypeVar

from anyio import CapacityLimiter, to_thread

_T = TypeVar("_T")

_watchers = CapacityLimiter(200)  # threads of their own, so that they starve no other route


async def in_threads(items: Iterator[_T]) -> AsyncIterator[_T]:
    while (item := await to_thread.run_sync(lambda: next(items, None), limiter=_watchers)) is not None:
        yield item
