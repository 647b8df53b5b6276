"""Takes a backlog from Redis several messages at a time.

kombu takes one in each turn of its event loop, which costs more than an empty run does. This never takes more than the
worker has free slots for, and it starts from one, so that a handful of runs still spreads over all idle workers.
"""

import time
from collections.abc import Callable
from queue import Empty
from typing import Any

from kombu.utils.json import loads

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
        channel = self._channel
        try:
            key, messages = channel.client.connection.read_response() or (b"", [])
        finally:
            channel._in_poll = None
        self._appetite = min(self._appetite * 2, _MOST) if len(messages) == self._asked else 1
        if not messages:
            raise Empty
        queue = key.decode().removeprefix(channel.global_keyprefix)
        channel._queue_cycle.rotate(queue)
        for message in messages:
            channel.connection._deliver(loads(message), queue)
