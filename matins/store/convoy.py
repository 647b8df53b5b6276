"""Lets the threads of one process share their round trips to the store.

A thread that waits on a socket hands the interpreter to another, and in a busy worker those handovers cost more than
the scripts. So whoever finds the line free sends its call at once, and the calls that come meanwhile go together next.
"""

import threading
from dataclasses import dataclass, field
from typing import Any

from matins.store.hot import Call, HotConnections, unwrapped

_MOST = 64  # the server runs a convoy without a break, so it is bounded like a script
_HEAVY = 16_384  # bytes; a larger call travels alone, and keeps no other waiting
_LEAD = object()


@dataclass(slots=True)
class _Rider:
    call: Call
    reply: Any = _LEAD  # woken with none, it takes the next convoy itself
    asleep: threading.Lock = field(default_factory=threading.Lock)


class Convoy:
    def __init__(self, connections: HotConnections) -> None:
        self._connections = connections
        self._lock = threading.Lock()
        self._riders: list[_Rider] = []  # the first is the one that sends

    def evaluate(self, call: Call) -> Any:
        if sum(map(len, call.arguments)) > _HEAVY:
            return self._connections.evaluate(call)
        rider = _Rider(call)
        rider.asleep.acquire()
        with self._lock:
            self._riders.append(rider)
            first = len(self._riders) == 1
        if not first:
            rider.asleep.acquire()
        if rider.reply is _LEAD:
            self._lead()
        return unwrapped(rider.reply)

    def _lead(self) -> None:
        riders = self._riders[:_MOST]
        try:
            replies = self._connections.evaluate_all([each.call for each in riders])
        except BaseException as error:
            riders = self._riders[:]  # those behind would only wait out the same timeout, a convoy at a time
            replies = [error] * len(riders)
        with self._lock:
            del self._riders[: len(riders)]
            following = self._riders[:1]
        for rider, reply in zip(riders, replies, strict=True):
            rider.reply = reply
        for rider in (*riders, *following):
            rider.asleep.release()
