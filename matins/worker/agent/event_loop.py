"""Waits in a run's thread for its agent, which works on the event loop that all agents share."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError
from typing import Any, TypeVar

from matins.background import background_loop
from matins.worker.attempt import Attempt, StoppedError

_T = TypeVar("_T")


def await_for(attempt: Attempt, work: Callable[[], Coroutine[Any, Any, _T]]) -> _T:
    """Run `work` in the calling thread's context, until it ends or the attempt is stopped."""
    future = asyncio.run_coroutine_threadsafe(work(), background_loop())

    def cancel() -> None:
        future.cancel()

    try:
        with attempt.interrupted_by(cancel):
            return future.result(timeout=max(attempt.time_left, 0))
    except (CancelledError, TimeoutError):
        if reason := attempt.stop_reason:
            raise StoppedError(reason) from None
        raise
    finally:
        future.cancel()
