"""The store holds the truth. Each transition is one Lua script in `lua/`, behind a typed method."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from redis import Redis

from matins.settings import Settings
from matins.store.access import Access
from matins.store.entries import Entries
from matins.store.events import Events
from matins.store.firing import Firing
from matins.store.fleet import Fleet
from matins.store.inbox import Inbox
from matins.store.incidents import Incidents
from matins.store.jobs import Jobs
from matins.store.keys import Keys
from matins.store.leases import Leases
from matins.store.memory import Memory
from matins.store.messages import Messages
from matins.store.pacing import Pacing
from matins.store.pages import Pages
from matins.store.runs import Runs
from matins.store.scripts import Dispatch, Scripts
from matins.store.server_checks import ServerChecks
from matins.store.wakeups import Wakeups

if TYPE_CHECKING:
    from matins.store.backup.copying import Backups


class Store:
    def __init__(
        self,
        redis: Redis,
        url: str,
        settings: Settings,
        publish: Callable[[list[Dispatch]], None] | None,
        clock: Callable[[], int] | None = None,
    ) -> None:
        """`publish` is handed each transition's messages; None if the store is the broker too.

        `clock` overrides Redis's, for tests.
        """
        limits = {"KEEP_RUNS": settings.store.keep_runs, "PER_ENDPOINT": settings.delivery.per_endpoint}
        keys, replicas = Keys(settings.namespace), settings.store.replicas
        self._scripts = scripts = Scripts(redis, url, keys, limits, publish, clock, replicas)
        self.jobs = Jobs(scripts)
        self.firing = Firing(scripts)
        self.runs = Runs(scripts)
        self.entries = Entries(scripts)
        self.incidents = Incidents(scripts)
        self.memory = Memory(scripts)
        self.inbox = Inbox(scripts)
        self.pacing = Pacing(scripts)
        self.leases = Leases(scripts)
        self.messages = Messages(scripts)
        self.fleet = Fleet(scripts)
        self.server = ServerChecks(scripts)
        self.pages = Pages(scripts)
        self.access = Access(scripts)
        self.events = Events(scripts)
        self.wakeups = Wakeups(scripts)

    @property
    def backups(self) -> "Backups":
        from matins.store.backup.copying import Backups

        return Backups(self._scripts)

    def now(self) -> int:
        """Also proves that the store answers, and that we can read its format."""
        return int(self._scripts.call("now"))

    def close(self) -> None:
        self.wakeups.close()
        self._scripts.redis.close()
