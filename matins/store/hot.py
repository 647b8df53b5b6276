"""Runs a script on a connection that was used a moment ago.

redis-py's pool, retries and instrumentation cost more than a script itself, and a busy worker pays that twice a run.
"""

import os
import time
from typing import Any

from redis import Redis, exceptions
from redis.commands.core import Script

_FRESH = 0.5  # seconds; after that the pool looks a connection over before it is used again


class HotConnections:
    """Safe to share between threads."""

    def __init__(self, redis: Redis) -> None:
        self._pool: Any = redis.connection_pool
        # Kept on the pool, so that stores which share one do not each hold some of it back.
        self._idle: list[tuple[Any, float]] = vars(self._pool).setdefault("matins_idle", [])

    def evaluate(self, script: Script, arguments: list[Any]) -> Any:
        connection = self._take()
        try:
            connection.send_command(b"EVALSHA", script.sha, 0, *arguments)
            reply = connection.read_response()
        except BaseException as error:
            if not isinstance(error, exceptions.ResponseError):
                connection.disconnect()  # a reply may still be on its way
            self._pool.release(connection)
            if not isinstance(error, exceptions.NoScriptError | exceptions.ConnectionError):
                raise
            return script(args=arguments)  # the long way loads it, or connects afresh; a repeat is safe
        self._idle.append((connection, time.monotonic()))
        return reply

    def _take(self) -> Any:
        while True:
            try:
                connection, used_at = self._idle.pop()
            except IndexError:
                return self._pool.get_connection()
            if connection.pid == os.getpid():  # and not our parent's, after a fork
                if time.monotonic() - used_at < _FRESH:
                    return connection
                self._pool.release(connection)
