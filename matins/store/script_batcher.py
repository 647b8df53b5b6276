"""Lets the threads of one process share their round trips to the store.

A thread that waits on a socket hands the interpreter to another, and in a busy worker those handovers cost more than
the scripts. So whoever finds the line free sends its call at once, and the calls that come meanwhile go together next.
"""

import threading
from dataclasses import dataclass, field
from typing import Any

from matins.store.connection_cache import Call, ConnectionCache, unwrapped

_MOST = 64  # the server runs a batch without a break, so it is bounded like a script
_HEAVY = 16_384  # bytes; a larger call travels alone, and keeps no other waiting
_NO_REPLY = object()


@dataclass(slots=True)
class _Waiter:
    call: Call
    reply: Any = _NO_REPLY  # woken with none, it takes the next batch itself
    asleep: threading.Lock = field(default_factory=threading.Lock)


class ScriptBatcher:
    def __init__(self, connections: ConnectionCache) -> None:
        self._connections = connections
        self._lock = threading.Lock()
        self._waiters: list[_Waiter] = []  # the first is the one that sends

    def evaluate(self, call: Call) -> Any:
        if sum(map(len, call.arguments)) > _HEAVY:
            return self._connections.evaluate(call)
        waiter = _Waiter(call)
        waiter.asleep.acquire()
        with self._lock:
            self._waiters.append(waiter)
            first = len(self._waiters) == 1
        if not first:
            waiter.asleep.acquire()
        if waiter.reply is _NO_REPLY:
            self._send_batch()
        return unwrapped(waiter.reply)

    def _send_batch(self) -> None:
        waiters = self._waiters[:_MOST]
        try:
            replies = self._connections.evaluate_all([each.call for each in waiters])
        except BaseException as error:
            waiters = self._waiters[:]  # those behind would only wait out the same timeout, a batch at a time
            replies = [error] * len(waiters)
        with self._lock:
            del self._waiters[: len(waiters)]
            following = self._waiters[:1]
        for waiter, reply in zip(waiters, replies, strict=True):
            waiter.reply = reply
        for waiter in (*waiters, *following):
            waiter.asleep.release()
