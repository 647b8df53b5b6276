"""Takes a backlog from Redis several messages at a time.

kombu takes one in each turn of its event loop, which costs more than an empty run does. This never takes more than the
worker has free slots for, and it starts from one, so that a handful of runs still spreads over all idle workers.
"""

import time
from collections import deque
from collections.abc import Callable
from queue import Empty
from typing import Any

from kombu.utils.json import loads
from redis import ResponseError

from matins.logs import log

_MOST = 32


class Intake:
    """Stands in for a kombu channel's two halves of BRPOP."""

    def __init__(self, channel: Any, free_slots: Callable[[], int]) -> None:
        self._channel, self._free_slots = channel, free_slots
        self._appetite = self._asked = 1
        channel._brpop_start = self._ask
        channel._brpop_read = channel.handlers["BRPOP"] = self._take

    def _ask(self) -> None:
        channel = self._channel
        queues = channel._queue_cycle.consume(len(channel.active_queues))
        keys = [channel.global_keyprefix + queue for queue in queues]
        self._asked = max(min(self._appetite, self._free_slots()), 1)
        channel._in_poll, channel._brpop_sent_at = channel.client.connection, time.monotonic()
        channel.client.connection.send_command(
            "BLMPOP", channel.brpop_timeout, len(keys), *keys, "RIGHT", "COUNT", self._asked
        )

    def _take(self) -> None:
        key, messages = self._answer() or (b"", [])
        self._appetite = min(self._appetite * 2, _MOST) if len(messages) == self._asked else 1
        if not messages:
            raise Empty
        channel, rest = self._channel, deque(messages)
        queue = key.decode().removeprefix(channel.global_keyprefix)
        channel._queue_cycle.rotate(queue)
        try:
            while rest and queue in channel.active_queues:
                self._hand_on(rest.popleft(), queue)
        finally:
            if rest:  # the worker is stopping; kombu would put them behind the whole backlog
                channel.client.connection.send_command("RPUSH", key, *reversed(rest))
                channel.client.connection.read_response()

    def _answer(self) -> Any:
        channel = self._channel
        try:
            return channel.client.connection.read_response()
        except ResponseError as error:
            if "unknown command" not in str(error):
                raise
            # A broker from before Redis 7 gets kombu's own way back.
            del channel._brpop_start, channel._brpop_read
            channel.handlers["BRPOP"] = channel._brpop_read
            return None
        finally:
            channel._in_poll = None

    def _hand_on(self, message: bytes, queue: str) -> None:
        try:
            payload = loads(message)
            readable = "delivery_tag" in payload["properties"]
        except (ValueError, LookupError, TypeError):
            readable = False
        if readable:
            self._channel.connection._deliver(payload, queue)
        else:
            log.error("dropped a message that is not Celery's", queue=queue)
