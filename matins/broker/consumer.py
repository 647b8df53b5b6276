"""Celery's consumer, quicker to reconnect."""

from typing import Any

from celery.worker import consumer
from celery.worker.state import maybe_shutdown


class Consumer(consumer.Consumer):  # type: ignore[misc]
    def ensure_connected(self, conn: Any) -> Any:
        # Celery's own pauses grow to half a minute, long past the store's return.
        conn = conn.ensure_connection(
            max_retries=None, interval_start=0.5, interval_step=0, interval_max=0.5, callback=maybe_shutdown
        )
        self.first_connection_attempt = False
        return conn
