"""Runs scripts on a connection that was used a moment ago.

redis-py's pool, retries and instrumentation cost more than a script itself, and a busy worker pays that twice a run.
"""

import os
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from redis import VERSION, Redis, exceptions
from redis.commands.core import Script

_FRESH = 0.5  # seconds; after that the pool looks a connection over before it is used again


# The pool demands it until then, and warns of it after
_COMMAND_NAME = ("EVALSHA",) if VERSION[:2] < (5, 3) else ()

Meanwhile = Callable[[], object] | None  # may be called while the server works


class Call(NamedTuple):
    script: Script
    arguments: list[bytes]
    meanwhile: Meanwhile = None


class ConnectionCache:
    """Safe to share between threads."""

    def __init__(self, redis: Redis) -> None:
        self._pool: Any = redis.connection_pool
        self._idle: list[tuple[Any, float]] = []

    def close(self) -> None:
        while self._idle:
            self._pool.release(self._idle.pop()[0])

    def evaluate(self, call: Call) -> Any:
        return unwrapped(self.evaluate_all([call])[0])

    def evaluate_all(self, calls: Sequence[Call]) -> list[Any]:
        """In one round trip. A script that the server refuses has its error as its reply, and stops no other."""
        try:
            replies = self._exchange(calls)
        except exceptions.ConnectionError:
            return [_the_long_way(call) for call in calls]
        return [
            _the_long_way(call) if isinstance(reply, exceptions.NoScriptError) else reply
            for call, reply in zip(calls, replies, strict=True)
        ]

    def _exchange(self, calls: Sequence[Call]) -> list[Any]:
        commands: list[Any] = [(b"EVALSHA", script.sha, 0, *arguments) for script, arguments, _ in calls]

        connection = self._take()
        try:
            connection.send_packed_command([b"".join(connection.pack_commands(commands))])
            if meanwhile := calls[0].meanwhile:
                meanwhile()
            replies = [_reply(connection) for _ in calls]
        except BaseException:
            connection.disconnect()  # a reply may still be on its way
            self._pool.release(connection)
            raise
        self._idle.append((connection, time.monotonic()))
        return replies

    def _take(self) -> Any:
        while True:
            try:
                connection, used_at = self._idle.pop()
            except IndexError:
                return self._pool.get_connection(*_COMMAND_NAME)
            if connection.pid == os.getpid():  # and not our parent's, after a fork
                if time.monotonic() - used_at < _FRESH:
                    return connection
                self._pool.release(connection)


def unwrapped(reply: Any) -> Any:
    if isinstance(reply, BaseException):
        raise reply
    return reply


def _reply(connection: Any) -> Any:
    try:
        return connection.read_response()
    except exceptions.ResponseError as error:
        return error


def _the_long_way(call: Call) -> Any:
    """Loads the script, or connects afresh. A repeat is safe."""
    try:
        return call.script(args=call.arguments)
    except exceptions.ResponseError as error:
        return error
