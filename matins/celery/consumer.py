"""Celery's consumer, quicker to reconnect and to take a backlog."""

from collections.abc import Callable
from functools import partial
from typing import Any

from celery.worker import consumer
from celery.worker.state import maybe_shutdown

from matins.celery.intake import MALFORMED, Intake
from matins.celery.pool import free_slots
from matins.core.logs import log


class Consumer(consumer.Consumer):  # type: ignore[misc]
    def ensure_connected(self, conn: Any) -> Any:
        # Celery's own pauses grow to half a minute, long past the store's return.
        conn = conn.ensure_connection(
            max_retries=None, interval_start=0.5, interval_step=0, interval_max=0.5, callback=maybe_shutdown
        )
        self.first_connection_attempt = False
        conn.transport.on_readable = partial(_skipping_rubbish, conn.transport.on_readable)
        return conn

    def create_task_handler(self, *args: Any, **kwargs: Any) -> Callable[[Any], None]:
        handle = super().create_task_handler(*args, **kwargs)
        return Intake(self.app.matins_broker, handle, lambda: free_slots(self.pool)).on_message

    def call_soon_ack(self, acknowledge: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        # With no ack emulation it only notes a tag, which is not worth waking the event loop for.
        acknowledge(*args, **kwargs)


def _skipping_rubbish(on_readable: Callable[[int], None], descriptor: int) -> None:
    """kombu lets one message that it cannot read end the worker."""
    try:
        on_readable(descriptor)
    except MALFORMED as error:
        log.error("dropped a message that is not Celery's", error=type(error).__name__)
