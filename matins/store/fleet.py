"""What belongs to the whole installation: live roles, totals and shared secrets."""

from collections.abc import Callable
from contextlib import suppress

from matins.core.model.status import Counts, Role
from matins.store.repository import Repository, decoded, text


class Fleet(Repository):
    def announce(self, role: Role, lifetime: int) -> None:
        name = f"{role.kind} {role.pid}@{role.host}"
        self._call("fleet/announce_role", name=name, role=role.model_dump_json(), lifetime=lifetime)

    def roles(self) -> list[Role]:
        now = self._call("fleet/now")
        with self._redis() as redis:
            names = redis.zrangebyscore(self._keys.roles, f"({now}", "+inf")
            members = redis.hmget(self._keys.role_details, names) if names else []
        roles = []
        for member in filter(None, members):
            with suppress(ValueError):  # a kind of role that a later version has
                roles.append(Role.model_validate_json(member))
        return sorted(roles, key=lambda role: (role.kind, role.started_at))

    def counts(self) -> Counts:
        keys = self._keys
        sets = {
            "jobs": keys.jobs,
            "scheduled": keys.due,
            "running": keys.leases,
            "undelivered": keys.open,
            "dead": keys.dead,
            "inbox": keys.inbox,
            "failing": keys.failing,
        }
        with self._redis() as redis:
            pipeline = redis.pipeline()
            for key in sets.values():
                pipeline.zcard(key)
            counts = dict(zip(sets, pipeline.execute(), strict=True))
            for group in redis.hkeys(keys.crowded):
                pipeline.zcard(keys.group_waiting + text(group))
            counts["waiting_for_group"] = sum(pipeline.execute())
        return Counts(**counts | {"undelivered": counts["undelivered"] - counts["inbox"]})

    def totals(self) -> dict[str, int]:
        """Counters that only grow, as `lua/shared/events.lua` keeps them."""
        with self._redis() as redis:
            return {name: int(value) for name, value in decoded(redis.hgetall(self._keys.totals)).items()}

    def next_due(self) -> int | None:
        with self._redis() as redis:
            return next((int(at) for _, at in redis.zrange(self._keys.due, 0, 0, withscores=True)), None)

    def unreadable_jobs(self) -> dict[str, str]:
        """The jobs that were set aside, each with the reason."""
        with self._redis() as redis:
            return decoded(redis.hgetall(self._keys.unreadable))

    def secret(self, name: str, make: Callable[[], str]) -> str:
        """A secret that every process shares. The first to ask makes it."""
        with self._redis() as redis:
            if not (value := redis.hget(self._keys.secrets, name)):
                redis.hsetnx(self._keys.secrets, name, make())
                value = redis.hget(self._keys.secrets, name)
            return text(value)
