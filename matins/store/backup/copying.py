"""Copies the store to a file, and back.

While it does, a key that expires by itself freezes the store: every script answers as in an outage, which the roles
wait out. So the copy is of one instant, and yet no single command holds Redis for long.
"""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

from matins.core.errors import InputError, MatinsError
from matins.core.model.ids import new_token
from matins.store import keys as layout
from matins.store.audit import Audit
from matins.store.backup import file
from matins.store.backup.file import Piece
from matins.store.keys import RESTORING
from matins.store.migrations import Migration
from matins.store.repository import Repository
from matins.store.scripts import Scripts

_FREEZE = 10_000  # milliseconds; renewed as we go, so a copy that dies frees the store this soon
_FREEZE_SCRIPT = Path(__file__).parents[1] / "lua" / "fleet" / "freeze.lua"
_BATCH = 100
# Keys that are about the running installation, and not part of what it stores.
_PASSING = {
    "format",
    "oldest_reader",
    "limits",
    "frozen",
    "clock",
    "damaged",
    "roles",
    "role_details",
    "pace",
    "wake",
    "fence",
    "events",
    "session",
    "listener",
    "web_address",
}


class Backups(Repository):
    def __init__(self, scripts: Scripts, migration: Migration) -> None:
        super().__init__(scripts)
        self._migration = migration

    def save(self, path: Path) -> None:
        """A store that has yet to be migrated is saved as it is, so that its own release can restore it."""
        with self._redis() as redis:
            if redis.get(self._keys.format) == layout.MIGRATING.encode():
                self._migration.run()
        with self._redis() as redis, self._frozen(redis) as renew:
            format = redis.get(self._keys.format) or str(layout.FORMAT).encode()
            if not format.isdigit() or int(format) > layout.FORMAT:
                raise MatinsError(
                    "This store is half restored, or a later Matins wrote it. Nothing was saved."
                )
            if not redis.exists(self._keys.format) and os.path.lexists(path):
                raise InputError(
                    f"This store has never held a job, so {path} stays. Check MATINS_REDIS_URL and MATINS_HOME."
                )
            file.write(path, self._pieces(redis, renew), int(format))

    def count_jobs(self) -> int:
        """With no script, since any script would migrate an earlier release's store."""
        with self._redis() as redis:
            return int(redis.zcard(self._keys.jobs))

    def restore(self, path: Path, *, replace: bool) -> None:
        with file.opened(path) as backup:
            deque(backup.read()[1], maxlen=0)  # all of it, before anything is changed
            self._migration.refuse_earlier_roles()
            self._load(backup, replace)
        self._migration.run()
        Audit(self._scripts).note_restore()

    def _load(self, backup: file.Backup, replace: bool) -> None:
        with self._redis() as redis, self._frozen(redis) as renew:
            in_use = (
                redis.exists(self._keys.jobs, self._keys.history)
                and redis.get(self._keys.format) != RESTORING.encode()
            )
            if in_use and not replace:
                raise InputError(
                    "The store is not empty. Back it up first, then give --replace to overwrite it."
                )
            # A store that is in use keeps its own tokens, so that none comes back that was revoked since.
            spared = self._keys.tokens.encode() if redis.exists(self._keys.format) else None
            # If we die, no role mistakes half a store for a whole one.
            redis.set(self._keys.format, RESTORING)
            for names in self._batches(redis, renew):
                if doomed := set(names) - {spared}:
                    redis.unlink(*doomed)
            format, saved = backup.read()
            pieces = (each for each in saved if not (spared and each.key == "tokens"))
            while batch := list(islice(pieces, _BATCH)):
                renew()
                pipeline = redis.pipeline(transaction=False)
                for piece in batch:
                    _put(pipeline, self._prefix + piece.key.encode("latin-1"), piece)
                pipeline.execute()
            renew()
            if format < layout.FORMAT:
                self._migration.begin_restored(redis, format)
            else:
                redis.mset({self._keys.format: format, self._keys.oldest_reader: layout.OLDEST_READER})

    @property
    def _prefix(self) -> bytes:
        return self._keys.broker.encode()

    @contextmanager
    def _frozen(self, redis: Any) -> Iterator[Callable[[], None]]:
        key, token = self._keys.frozen, new_token().encode()
        deadline = time.monotonic() + _FREEZE / 1000 + 1
        while not redis.eval(_FREEZE_SCRIPT.read_text(), 1, key, token, _FREEZE):
            if time.monotonic() > deadline:
                raise MatinsError("Another backup or restore is under way. Try again when it has ended.")
            time.sleep(0.05)

        def renew() -> None:
            if redis.getex(key, px=_FREEZE) != token:
                raise MatinsError("The copy stalled for so long that the store moved on. Run it again.")

        try:
            yield renew
        finally:
            if redis.get(key) == token:
                redis.delete(key)

    def _batches(self, redis: Any, renew: Callable[[], None]) -> Iterator[list[bytes]]:
        """Our keys: not the broker's, whose messages a beat publishes again, nor another namespace's."""
        names = [name.encode() for field, name in vars(self._keys).items() if field not in _PASSING]
        whole, prefixes = set(names), tuple(name for name in names if name.endswith(b":"))
        seen: set[bytes] = set()  # a scan can give a key twice
        cursor = None
        while cursor != 0:
            renew()
            cursor, found = redis.scan(cursor or 0, match=self._prefix + b"*", count=500)
            ours = [name for name in set(found) - seen if name in whole or name.startswith(prefixes)]
            seen.update(ours)
            if ours:
                yield ours

    def _pieces(self, redis: Any, renew: Callable[[], None]) -> Iterator[Piece]:
        for names in self._batches(redis, renew):
            pipeline = redis.pipeline(transaction=False)
            for name in names:
                pipeline.type(name)
            kinds = [kind.decode() for kind in pipeline.execute()]
            for name, kind in zip(names, kinds, strict=True):
                _ask(pipeline, name, kind, 0)
            for name, kind, reply in zip(names, kinds, pipeline.execute(), strict=True):
                position = 0
                while True:
                    position, items = _answered(kind, reply, position)
                    if items:
                        yield Piece(name.removeprefix(self._prefix).decode("latin-1"), kind, items)
                    if not position:
                        break
                    renew()
                    reply = _ask(redis, name, kind, position)
        renew()  # the last word: had the freeze lapsed, the file would not be of one instant


def _ask(redis: Any, name: bytes, kind: str, position: int) -> Any:
    if kind == "list":
        return redis.lrange(name, position, position + _BATCH - 1)
    scan = {"hash": redis.hscan, "set": redis.sscan, "zset": redis.zscan}.get(kind)
    return scan(name, position, count=_BATCH) if scan else redis.get(name)


def _answered(kind: str, reply: Any, position: int) -> tuple[int, list[str]]:
    """Where to go on from, or 0; and the items."""
    if kind == "list":
        position, values = (position + _BATCH if len(reply) == _BATCH else 0), reply
    elif kind in ("hash", "zset"):
        position, values = reply[0], chain.from_iterable(dict(reply[1]).items())
    else:
        position, values = reply if kind == "set" else (0, [] if reply is None else [reply])
    return position, [each.decode("latin-1") if isinstance(each, bytes) else repr(each) for each in values]


def _put(pipeline: Any, name: bytes, piece: Piece) -> None:
    items = [each.encode("latin-1") for each in piece.items]
    if piece.kind == "zset":
        items[::2], items[1::2] = items[1::2], items[::2]
    command = {"string": "SET", "hash": "HSET", "list": "RPUSH", "set": "SADD", "zset": "ZADD"}[piece.kind]
    pipeline.execute_command(command, name, *items)
    if piece.key.startswith("spent:"):
        pipeline.expire(name, 2 * 86_400)
