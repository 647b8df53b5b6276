"""What belongs to the whole installation: live roles, totals and shared secrets."""

from collections.abc import Callable
from contextlib import suppress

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
        jobs, scheduled, running, open, dead, inbox, failing, waiting, questions, for_group = self._call(
            "reads/counts"
        )
        return Counts(
            jobs=jobs,
            scheduled=scheduled,
            running=running,
            waiting=waiting,
            questions=questions,
            waiting_for_group=for_group,
            undelivered=open - inbox,
            dead=dead,
            inbox=inbox,
            failing=failing,
        )

    def totals(self) -> dict[str, int]:
        """Counters that only grow, as `lua/shared/events.lua` keeps them."""
        return {name: int(value) for name, value in self._hash(self._keys.totals).items()}

    def next_due(self) -> int | None:
        first = self._read("ZRANGE", self._keys.due, 0, 0, "WITHSCORES")
        return int(float(first[1])) if first else None

    def unreadable_jobs(self) -> dict[str, str]:
        """The jobs that were set aside, each with the reason."""
        return self._hash(self._keys.unreadable)

    def web_address(self) -> str | None:
        return (address := self._read("GET", self._keys.web_address)) and text(address)

    def set_web_address(self, url: str) -> None:
        self._call("fleet/set_web_address", url=url)

    def secret(self, name: str, make: Callable[[], str]) -> str:
        """A secret that every process shares. The first to ask makes it."""
        known = self._read("HGET", self._keys.secrets, name)
        return text(known or self._call("fleet/set_secret", name=name, value=make()))
