"""Celery's threads pool, mended in two places."""

from typing import Any

from celery.concurrency.thread import TaskPool
from celery.utils.dispatch import Signal
from celery.worker import state

# Sent when the worker has stopped consuming. Receivers return once their work is finished or handed back.
draining = Signal(name="draining")


def free_slots(pool: Any) -> int:
    return int(pool.num_processes) - len(state.reserved_requests)


def _nothing() -> None:
    pass


class Pool(TaskPool):  # type: ignore[misc]
    _hub: Any = None
    _filled = False  # the latest task took the last slot

    def register_with_event_loop(self, hub: Any) -> None:
        self._hub = hub

    def on_apply(self, *args: Any, **kwargs: Any) -> Any:
        self._filled = free_slots(self) <= 0
        result = super().on_apply(*args, **kwargs)
        # With prefetching off, a full worker's event loop would sleep up to a second past a freed slot.
        result.f.add_done_callback(self._wake)
        return result

    def _wake(self, _future: object) -> None:
        if self._filled and self._hub is not None:
            self._hub.call_soon(_nothing)

    def on_stop(self) -> None:
        draining.send(sender=self.app)
        # An inline function that overran may never return, so its thread is not waited for.
        self.executor.shutdown(wait=False, cancel_futures=True)
