"""Takes a backlog several messages at a time.

kombu takes one in each turn of its event loop, which costs more than an empty run does. So when its messages come in
quick succession, this takes more from the same queue. It never takes more than the worker has free slots for, and it
starts from none, so that a handful of runs still spreads over all idle workers.
"""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from kombu.utils.json import loads

from matins.core.logs import log
from matins.store.broker import Broker

_MOST = 32
_QUICK = 0.02  # seconds
MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


class Intake:
    def __init__(self, broker: Broker, handle: Callable[[Any], None], free_slots: Callable[[], int]) -> None:
        self._broker, self._handle, self._free_slots = broker, handle, free_slots
        self._appetite, self._last = 0, -math.inf

    def on_message(self, message: Any) -> None:
        quick = time.monotonic() - self._last < _QUICK
        self._appetite = min(self._appetite * 2 + 1, _MOST) if quick else 0
        self._handle(message)
        queue = message.delivery_info.get("routing_key")
        if queue in message.channel.active_queues and (wanted := min(self._appetite, self._free_slots())) > 0:
            taken = self._broker.take(queue, wanted)
            self._appetite = self._appetite if len(taken) == wanted else 0
            self._hand_on(deque(taken), queue, message.channel)
        self._last = time.monotonic()

    def _hand_on(self, rest: deque[bytes], queue: str, channel: Any) -> None:
        try:
            while rest:
                try:
                    message = channel.Message(loads(rest.popleft()), channel=channel)
                except MALFORMED:
                    log.error("dropped a message that is not Celery's", queue=queue)
                else:
                    channel.qos.append(message, message.delivery_tag)
                    self._handle(message)
        finally:
            if rest:  # the worker is stopping
                self._broker.put_back(queue, rest)
