"""Celery's queues, as the Redis lists that they are."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from operator import attrgetter
from typing import Any, cast

from redis import Redis, RedisError

from matins.core.errors import BrokerUnavailableError
from matins.store.scripts import BrokerMessage


class Broker:
    """Safe to share between threads."""

    def __init__(self, redis: Redis, namespace: str) -> None:
        self._redis, self._prefix = redis, f"{namespace}:"

    def publish(self, messages: Sequence[BrokerMessage]) -> None:
        with self._pipeline() as pipeline:
            for (queue, urgent), alike in groupby(messages, attrgetter("queue", "urgent")):
                push = pipeline.rpush if urgent else pipeline.lpush
                push(self._prefix + queue, *(each.envelope for each in alike))
            pipeline.execute()

    def take(self, queue: str, most: int) -> list[bytes]:
        """The queue's next messages, if it has any and can be reached."""
        with suppress(RedisError):
            return cast(list[bytes] | None, self._redis.rpop(self._prefix + queue, most)) or []
        return []

    def put_back(self, queue: str, messages: Sequence[bytes]) -> None:
        """To the front, in the order in which they were taken. If that fails, a beat publishes them again."""
        with suppress(RedisError):
            self._redis.rpush(self._prefix + queue, *reversed(messages))

    def depth(self, queue: str) -> int:
        with self._pipeline() as pipeline:
            return int(pipeline.llen(self._prefix + queue).execute()[0])

    def try_writing(self) -> None:
        """Raises what a message would, and changes nothing: the key never exists."""
        with self._pipeline() as pipeline:
            pipeline.set(self._prefix + "fence", "", xx=True).execute()

    def close(self) -> None:
        self._redis.close()

    @contextmanager
    def _pipeline(self) -> Iterator[Any]:
        try:
            yield self._redis.pipeline(transaction=False)
        except RedisError as error:
            raise BrokerUnavailableError(f"Cannot reach the broker: {error}") from error
