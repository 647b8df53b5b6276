"""What the parts of the store share: reading, paging and decoding."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from matins.core.model.time import moment
from matins.core.model.values import DEFAULT_TENANT
from matins.store.connection import translated
from matins.store.scripts import Scripts

PAGE = 500

Fields = dict[str, str]
_T = TypeVar("_T")


class Repository:
    def __init__(self, scripts: Scripts) -> None:
        self._scripts, self._call, self._keys = scripts, scripts.call, scripts.keys

    @contextmanager
    def _redis(self) -> Iterator[Any]:
        with translated(self._scripts.url):
            yield self._scripts.redis

    def _read(self, command: str, key: str, *arguments: str | int) -> Any:
        """The reply to a command that reads one key. See `lua/reads/key.lua`."""
        return self._call("reads/key", command=[command, key, *map(str, arguments)])[0]

    def _hash(self, key: str) -> Fields:
        return decoded(self._read("HGETALL", key))

    def _members(self, key: str) -> list[str]:
        return sorted(map(text, self._read("SMEMBERS", key)))

    def _ours(self, items: list[_T], job_id: Callable[[_T], str]) -> list[_T]:
        """The one check between tenants. Within one, a record of another's job does not exist."""
        if not (self._scripts.tenant and items):
            return items
        with self._redis() as redis:
            tenants = redis.hmget(self._keys.job_tenants, list(map(job_id, items)))
        owners = (text(each) if each else DEFAULT_TENANT for each in tenants)
        return [item for item, owner in zip(items, owners, strict=True) if owner == self._scripts.tenant]

    def _our_ids(self, prefix: str, ids: list[str]) -> list[str]:
        """For a change by id: those whose records are ours."""
        return self._records(prefix, ids, lambda id, _: id) if self._scripts.tenant else ids

    def _hashes(self, prefix: str, ids: list[str]) -> list[Fields]:
        """One hash an id, whoever's it is. A missing key, or one of the wrong type, reads as empty."""
        with self._redis() as redis:
            pipeline = redis.pipeline(transaction=False)
            for id in ids:
                pipeline.hgetall(prefix + id)
            replies = pipeline.execute(raise_on_error=False)
        return [decoded(reply) if isinstance(reply, dict) else {} for reply in replies]

    def _records(self, prefix: str, ids: list[str], read: Callable[[str, Fields], _T]) -> list[_T]:
        records, found = [], list(zip(ids, self._hashes(prefix, ids), strict=True))
        for id, fields in self._ours(found, lambda each: each[1].get("job_id", "")):
            with suppress(ValueError):  # pruned since its id was read, or unreadable
                records.append(read(id, fields))
        return records

    def _pages(self, index: str, *, newest_first: bool, size: int = PAGE) -> Iterator[list[str]]:
        """An index's ids. Paging by score skips and repeats nothing when others write in between."""
        start, stop = ("+inf", "-inf") if newest_first else ("-inf", "+inf")
        command = "ZREVRANGEBYSCORE" if newest_first else "ZRANGEBYSCORE"
        while True:
            page = self._read(command, index, start, stop, "WITHSCORES", "LIMIT", 0, size)
            yield [text(id) for id in page[::2]]
            if len(page) < 2 * size:
                return
            start = f"({text(page[-1])}"

    @staticmethod
    def _until_done(step: Callable[[int], int]) -> None:
        """Drive a script that works in batches, and answers where its next batch starts or -1."""
        skip = 0
        while skip >= 0:
            skip = step(skip)


def text(value: bytes) -> str:
    return value.decode(errors="replace")


def decoded(reply: Mapping[bytes, bytes] | list[bytes]) -> Fields:
    """A hash, as redis-py or a script returns it."""
    pairs = zip(reply[::2], reply[1::2], strict=True) if isinstance(reply, list) else reply.items()
    return {name.decode("utf-8", "replace"): value.decode("utf-8", "replace") for name, value in pairs}


def with_moments(fields: Fields, *names: str) -> dict[str, Any]:
    """The fields, with the named instants as datetimes."""
    return fields | {name: moment(int(fields[name])) if fields.get(name) else None for name in names}


def compress(value: str) -> bytes:
    return zlib.compress(value.encode(), 3)


def decompress(value: bytes) -> bytes:
    try:
        return zlib.decompress(value)
    except zlib.error as error:
        raise ValueError(f"it cannot be decompressed: {error}") from None
