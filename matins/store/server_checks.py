"""Whether the server is set up to keep what we give it."""

from collections.abc import Iterator
from contextlib import suppress

from redis import exceptions

from matins.store.repository import Repository


class ServerChecks(Repository):
    def try_writing(self) -> None:
        """Raises what a write would, and changes nothing."""
        self._call("fleet/probe")

    def replicas(self) -> int | None:
        """How many are connected, if the server will say."""
        with self._redis() as redis, suppress(exceptions.ResponseError):
            return int(redis.info("replication").get("connected_slaves", 0))
        return None

    def findings(self) -> Iterator[str]:
        """INFO and not CONFIG GET, which hosted servers often forbid."""
        with self._redis() as redis:
            try:
                info = redis.info()
            except exceptions.ResponseError:
                yield "The store does not let us read INFO, so its persistence cannot be checked. Allow +info."
                return
        if int(str(version := info.get("redis_version", 7)).partition(".")[0]) < 7:
            yield f"The store is Redis {version}, which Matins does not support. Upgrade it to 7.0 or later."
        if not info.get("aof_enabled"):
            yield "The store keeps no append-only file, so a crash loses recent jobs and results. Set appendonly yes."
        elif info.get("aof_last_write_status", "ok") != "ok":
            yield "The store cannot write its append-only file. Free some space on its disk."
        if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
            yield f"The store's maxmemory-policy is {policy}, so it may delete jobs and results. Set noeviction."
        if (most := info.get("maxmemory")) and info.get("used_memory", 0) > 0.9 * most:
            yield "The store has used over 90% of its maxmemory. Raise that, or lower store.keep_runs."
