"""Celery's consumer, quicker to reconnect and to take a backlog."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from celery.worker import consumer
from celery.worker.state import maybe_shutdown
from redis.exceptions import OutOfMemoryError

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
        conn.transport.create_channel = partial(_channel_for_a_full_store, conn.transport.create_channel)
        return conn

    def create_task_handler(self, *args: Any, **kwargs: Any) -> Callable[[Any], None]:
        handle = super().create_task_handler(*args, **kwargs)
        return Intake(self.app.matins_broker, handle, lambda: free_slots(self.pool)).on_message

    def call_soon_ack(self, acknowledge: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        # With no ack emulation it only notes a tag, which is not worth waking the event loop for.
        acknowledge(*args, **kwargs)


def _channel_for_a_full_store(create: Callable[[Any], Any], connection: Any) -> Any:
    """A full Redis refuses kombu's declarations. Consuming needs none, and is what makes room and tells the owner."""
    channel = create(connection)
    # Redis 7.0 even refuses the transaction that counts a queue's messages and consumers.
    channel.queue_declare = partial(_unless_full, ("", 0, 0), channel.queue_declare)
    channel.queue_bind = partial(_unless_full, None, channel.queue_bind)
    return channel


def _unless_full(instead: Any, call: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    with suppress(OutOfMemoryError):
        return call(*args, **kwargs)
    return instead


def _skipping_rubbish(on_readable: Callable[[int], None], descriptor: int) -> None:
    """kombu lets one message that it cannot read end the worker."""
    try:
        on_readable(descriptor)
    except MALFORMED as error:
        log.error("dropped a message that is not Celery's", error=type(error).__name__)
