"""The store holds the truth. Each transition is one Lua script in `lua/`, behind a typed method."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from typing import TYPE_CHECKING

from redis import Redis

from matins.core.errors import StoreUnavailableError
from matins.store.access import Credentials
from matins.store.audit import Audit
from matins.store.broker import Broker
from matins.store.chats import Chats
from matins.store.clock import Clock
from matins.store.connection import connect
from matins.store.conversations import Conversations
from matins.store.embedded import EmbeddedStore
from matins.store.entries import Entries
from matins.store.events import Events
from matins.store.files import Files
from matins.store.firing import DueJobs
from matins.store.fleet import Fleet
from matins.store.inbox import Inbox
from matins.store.incidents import Incidents
from matins.store.jobs import Jobs
from matins.store.journals import Journals
from matins.store.keys import Keys
from matins.store.lapses import Lapses
from matins.store.leases import Leases
from matins.store.limits import StoredLimits
from matins.store.memory import JobMemory
from matins.store.migrations import Migration
from matins.store.mishaps import Mishaps
from matins.store.pacing import Pacing
from matins.store.pages import Pages
from matins.store.pings import Pings
from matins.store.questions import Questions
from matins.store.queues import Queues
from matins.store.rejections import Rejections
from matins.store.rules import Rules
from matins.store.runs import Runs
from matins.store.scripts import BrokerMessage, Scripts
from matins.store.server_checks import ServerChecks
from matins.store.setbacks import Setbacks
from matins.store.stats import Stats
from matins.store.wakeups import Wakeups

if TYPE_CHECKING:
    from matins.store.backup.copying import Backups


class Store:
    def __init__(
        self,
        redis: Redis,
        url: str,
        namespace: str,
        *,
        broker_url: str | None = None,
        replicas: int = 0,
        embedded: EmbeddedStore | None = None,
        clock: Callable[[], int] | None = None,
    ) -> None:
        """With no `broker_url`, Celery's queues are in this Redis too. `clock` overrides Redis's, for tests."""
        self.url, self.broker_url, self.embedded = url, broker_url or url, embedded
        self.broker = Broker(connect(broker_url) if broker_url else redis, namespace)
        publish = self._publish if broker_url else None
        scripts = Scripts(redis, url, Keys(namespace), publish, clock, replicas)
        self.migration = Migration(scripts)
        scripts.migrate = self.migration.run
        self.wakeups = Wakeups(scripts)
        self._open_repositories(scripts)

    def within(self, tenant: str) -> "Store":
        """The same store, in which no other tenant's job, or anything of such a job, can be found."""
        view = copy(self)
        view._open_repositories(self._scripts.within(tenant))  # noqa: SLF001
        return view

    def _open_repositories(self, scripts: Scripts) -> None:
        self._scripts, self.tenant = scripts, scripts.tenant
        self.limits = StoredLimits(scripts)
        self.rules = Rules(scripts)
        self.audit = Audit(scripts)
        self.jobs = Jobs(scripts)
        self.firing = DueJobs(scripts)
        self.runs = Runs(scripts)
        self.entries = Entries(scripts)
        self.incidents = Incidents(scripts)
        self.rejections = Rejections(scripts)
        self.lapses = Lapses(scripts)
        self.setbacks = Setbacks(scripts)
        self.journals = Journals(scripts)
        self.questions = Questions(scripts)
        self.conversations = Conversations(scripts)
        self.chats = Chats(scripts)
        self.files = Files(scripts)
        self.stats = Stats(scripts)
        self.pings = Pings(scripts)
        self.mishaps = Mishaps(scripts)
        self.clock = Clock(scripts)
        self.memory = JobMemory(scripts)
        self.inbox = Inbox(scripts)
        self.pacing = Pacing(scripts)
        self.leases = Leases(scripts)
        self.queues = Queues(scripts)
        self.fleet = Fleet(scripts)
        self.server = ServerChecks(scripts)
        self.pages = Pages(scripts)
        self.access = Credentials(scripts)
        self.events = Events(scripts)

    @property
    def backups(self) -> "Backups":
        from matins.store.backup.copying import Backups

        return Backups(self._scripts, self.migration)

    def start(self) -> None:
        """Start the embedded store, if that is the one in use and it is not running."""
        if self.embedded:
            self.embedded.ensure()

    def now(self) -> int:
        """Also proves that the store answers, and migrates one of an earlier format."""
        return int(self._scripts.call("fleet/now"))

    def close(self) -> None:
        self.wakeups.close()
        self._scripts.close()
        self.broker.close()

    def _publish(self, messages: list[BrokerMessage]) -> None:
        # The transition stands whatever happens here: a beat republishes what was never confirmed.
        with suppress(StoreUnavailableError):
            self.broker.publish(messages)
            self.queues.confirm(messages)
