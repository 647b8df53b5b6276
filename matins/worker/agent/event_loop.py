"""The event loop that all of a worker's agents share."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError
from typing import Any, TypeVar

from matins.worker.attempt import Attempt, StoppedError

_T = TypeVar("_T")

_loop = asyncio.new_event_loop()
threading.Thread(target=_loop.run_forever, name="agents", daemon=True).start()


def await_for(attempt: Attempt, work: Callable[[], Coroutine[Any, Any, _T]]) -> _T:
    """Run `work` in the calling thread's context, until it ends or the attempt is stopped."""
    future = asyncio.run_coroutine_threadsafe(work(), _loop)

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
