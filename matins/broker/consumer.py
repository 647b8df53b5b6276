"""Celery's consumer, quicker to reconnect and to take a backlog."""

from collections.abc import Callable
from typing import Any

from celery.worker import consumer
from celery.worker.state import maybe_shutdown

from matins.broker.intake import Intake
from matins.broker.pool import free_slots


class Consumer(consumer.Consumer):  # type: ignore[misc]
    def ensure_connected(self, conn: Any) -> Any:
        # Celery's own pauses grow to half a minute, long past the store's return.
        conn = conn.ensure_connection(
            max_retries=None, interval_start=0.5, interval_step=0, interval_max=0.5, callback=maybe_shutdown
        )
        self.first_connection_attempt = False
        return conn

    def register_with_event_loop(self, hub: Any) -> None:
        super().register_with_event_loop(hub)
        Intake(self.task_consumer.channel, lambda: free_slots(self.pool))

    def call_soon_ack(self, acknowledge: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        # With no ack emulation it only notes a tag, which is not worth waking the event loop for.
        acknowledge(*args, **kwargs)
