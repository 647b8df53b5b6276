"""Joins a run's thread to the event loop that all agents share.

The thread would only be waiting, so it does the agent's blocking work: the store, files and processes.
That keeps the loop free, and means that nothing of a run is still at work once its thread has moved on.
"""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from matins.core.background import background_loop
from matins.runs.attempt import Attempt, StoppedError

_T = TypeVar("_T")

_UNWIND = 5.0  # seconds for a cancelled agent to close its connections and servers


class RunThread:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()

    async def blocking(self, call: Callable[[], _T]) -> _T:
        """From the loop: have the run's thread make this call."""
        answer: Future[_T] = Future()
        self._calls.put((call, answer))
        return await asyncio.wrap_future(answer)

    def run(self, work: Callable[[], Coroutine[Any, Any, _T]]) -> _T:
        """From the run's thread: run `work` in this context, until it ends or the attempt is stopped."""
        attempt, unwound = self._attempt, threading.Event()

        async def watched() -> _T:
            try:
                return await work()
            finally:
                unwound.set()

        with attempt.interrupted_by(lambda: self._calls.put(None)):
            future = asyncio.run_coroutine_threadsafe(watched(), background_loop())
            future.add_done_callback(lambda _: self._calls.put(None))
            try:
                while not future.done():
                    if reason := attempt.stop_reason:
                        raise StoppedError(reason)
                    self._serve(max(min(attempt.time_left, 3600), 0))
                if future.cancelled() and (reason := attempt.stop_reason):
                    raise StoppedError(reason)
                return future.result()
            finally:
                if future.cancel():
                    unwound.wait(_UNWIND)

    def _serve(self, seconds: float) -> None:
        try:
            request = self._calls.get(timeout=seconds)
        except Empty:
            return
        if request and request[1].set_running_or_notify_cancel():
            try:
                request[1].set_result(request[0]())
            except StoppedError:
                raise
            except Exception as error:
                request[1].set_exception(error)
