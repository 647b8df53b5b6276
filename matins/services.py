"""What the client and the roles are built from. Only their wiring sees all of it; each part is handed what it uses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from matins.core import lifecycle, tracing
from matins.core.actor import set_way_in
from matins.core.model.entry import Entry, Message
from matins.core.model.job import Definition
from matins.core.model.run import Output, Run
from matins.core.settings.live import LiveSettings
from matins.delivery.compose import Composer
from matins.delivery.platforms.registry import Adapters
from matins.delivery.routing import Router
from matins.delivery.signing import SigningSecret
from matins.store import Store
from matins.store.opening import open_store


@dataclass(frozen=True, slots=True)
class Services:
    settings: LiveSettings
    store: Store
    webhook_secret: SigningSecret
    adapters: Adapters
    router: Router
    composer: Composer

    @classmethod
    def open(cls, settings: LiveSettings | None = None, store: Store | None = None) -> Self:
        """By default with the user's settings. It touches no network."""
        settings = settings or LiveSettings.load()
        store = store or open_store(settings.current)
        secret = SigningSecret(settings, store.fleet)
        adapters = Adapters(settings, secret)
        router = Router(adapters, settings)
        return cls(settings, store, secret, adapters, router, Composer(settings, adapters, router))


def start_role(name: str, on_stop: Callable[[], None] | None = None) -> Services | None:
    """Make this process one of the roles, and wait for the store. None if it is told to stop first."""
    from matins.core.logs import configure_logs
    from matins.store.outage import wait_for_store

    services = Services.open()
    configure_logs(services.settings.current, name)
    set_way_in(name, "matins")
    tracing.start()
    for model in (
        Definition,
        Run,
        Output,
        Entry,
        Message,
    ):  # now, so that the first run does not wait for that
        model.model_rebuild()
    services.settings.refresh_gap = 0.01  # a busy role would look at the file twice for each run
    lifecycle.prepare(on_stop)
    return services if wait_for_store(services.store) else None
