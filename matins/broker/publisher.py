"""Puts ids on Celery's queues."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from kombu import Connection, Producer

from matins.broker.transport import DELIVER_TASK, RUN_TASK, broker_url, tls_options, transport_options
from matins.errors import StoreUnavailableError
from matins.model.queues import DELIVERIES
from matins.store.scripts import Dispatch


class Publisher:
    """Safe to share between threads."""

    def __init__(self, url: str, namespace: str) -> None:
        self._template = Connection(
            broker_url(url),
            ssl=tls_options(url),
            transport_options=transport_options(url, namespace) | {"max_retries": 0},
        )
        self._idle: list[Any] = []

    def publish(self, messages: Sequence[Dispatch]) -> None:
        # Celery's protocol written by hand, in one pipeline: ten times as fast as `apply_async`.
        with self._producer() as producer, producer.batch():
            for message in messages:
                if message.queue == DELIVERIES:
                    headers = {"task": DELIVER_TASK, "id": f"{message.id}-{message.stamp}"}
                else:
                    headers = {"task": RUN_TASK, "id": message.id, "shadow": message.title}
                producer.publish(
                    json.dumps([[message.id, message.queue, message.stamp], {}, {}]),
                    routing_key=message.queue,
                    content_type="application/json",
                    content_encoding="utf-8",
                    headers=headers | {"lang": "py"},
                )

    def depth(self, queue: str) -> int:
        with self._producer() as producer:
            return int(producer.channel._size(queue))

    def close(self) -> None:
        while self._idle:
            _discard(self._idle.pop().connection)

    @contextmanager
    def _producer(self) -> Iterator[Any]:
        connection = None
        try:
            try:
                producer = self._idle.pop()
                connection = producer.connection
            except IndexError:
                connection = self._template.clone()
                producer = Producer(connection.default_channel, auto_declare=False)
            yield producer
        except Exception as error:  # kombu lets its own, redis-py's and the socket's errors through
            if connection is not None:
                _discard(connection)
            raise StoreUnavailableError(f"Cannot reach the broker: {error.__cause__ or error}") from error
        self._idle.append(producer)


def _discard(connection: Any) -> None:
    with suppress(Exception):
        connection.release()
