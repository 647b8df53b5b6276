"""Celery's queues, as the Redis lists that they are."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from operator import attrgetter
from typing import Any

from redis import RedisError

from matins.errors import StoreUnavailableError
from matins.store.connection import connect
from matins.store.scripts import Dispatch


class Publisher:
    """Safe to share between threads."""

    def __init__(self, url: str, namespace: str) -> None:
        self._redis, self._prefix = connect(url), f"{namespace}:"

    def publish(self, messages: Sequence[Dispatch]) -> None:
        with self._pipeline() as pipeline:
            for (queue, urgent), alike in groupby(messages, attrgetter("queue", "urgent")):
                push = pipeline.rpush if urgent else pipeline.lpush
                push(self._prefix + queue, *(each.envelope for each in alike))
            pipeline.execute()

    def depth(self, queue: str) -> int:
        # In a transaction, which a broker that is full refuses, as it would a message.
        with self._pipeline() as pipeline:
            return int(pipeline.llen(self._prefix + queue).execute()[0])

    def close(self) -> None:
        self._redis.close()

    @contextmanager
    def _pipeline(self) -> Iterator[Any]:
        try:
            yield self._redis.pipeline()
        except RedisError as error:
            raise StoreUnavailableError(f"Cannot reach the broker: {error}") from error
