"""What belongs to the whole installation: live roles, totals and shared secrets."""

from collections.abc import Callable
from contextlib import suppress
from operator import itemgetter

from matins.core.model.status import Counts, Role
from matins.store.repository import Repository, text


class Fleet(Repository):
    def announce(self, role: Role, lifetime: int) -> None:
        name = f"{role.kind} {role.pid}@{role.host}"
        self._call("fleet/announce_role", name=name, role=role.model_dump_json(), lifetime=lifetime)

    def roles(self) -> list[Role]:
        roles = []
        for member in filter(None, self._call("fleet/roles")):
            with suppress(ValueError):  # a kind of role that a later version has
                roles.append(Role.model_validate_json(member))
        return sorted(roles, key=lambda role: (role.kind, role.started_at))

    def counts(self) -> Counts:
        keys, tenant = self._keys, self._scripts.tenant
        indexes = {
            "jobs": keys.jobs,
            "scheduled": keys.due,
            "waiting": keys.waiting,
            "questions": keys.open_questions,
            "waiting_for_group": keys.limited,
            "undelivered": keys.open,
            "dead": keys.dead,
            "inbox": keys.inbox,
            "failing": keys.failing,
            "running": keys.leases,
        }
        places = [f"{keys.places}tenant {tenant}"] if tenant else []
        sizes = self._call("reads/counts", sorted=list(indexes.values()), plain=places)
        counts = dict(zip(indexes, sizes, strict=False)) | {"running": sizes[-1]}
        return Counts(**counts | {"undelivered": counts["undelivered"] - counts["inbox"]})

    def totals(self) -> dict[str, int]:
        """Counters that only grow, as `lua/shared/events.lua` keeps them."""
        return {name: int(value) for name, value in self._hash(self._keys.totals).items()}

    def next_due(self) -> int | None:
        first = self._read("ZRANGE", self._keys.due, 0, 0, "WITHSCORES")
        return int(float(first[1])) if first else None

    def unreadable_jobs(self) -> dict[str, str]:
        """The jobs that were set aside, each with the reason."""
        return dict(self._ours(list(self._hash(self._keys.unreadable).items()), itemgetter(0)))

    def web_address(self) -> str | None:
        return (address := self._read("GET", self._keys.web_address)) and text(address)

    def set_web_address(self, url: str) -> None:
        self._call("fleet/set_web_address", url=url)

    def secret(self, name: str, make: Callable[[], str]) -> str:
        """A secret that every process shares. The first to ask makes it."""
        known = self._read("HGET", self._keys.secrets, name)
        return text(known or self._call("fleet/set_secret", name=name, value=make()))
