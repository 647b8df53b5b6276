"""Which store the settings name."""

from matins.core.settings import Settings
from matins.store import Store
from matins.store.connection import connect
from matins.store.embedded import EmbeddedStore


def open_store(settings: Settings) -> Store:
    """It touches no network."""
    embedded = None
    if settings.redis_url:
        url = settings.redis_url.get_secret_value()
    else:
        url = (embedded := EmbeddedStore(settings.home)).url
    return Store(
        connect(url),
        url,
        settings.namespace,
        broker_url=settings.broker_url.get_secret_value() if settings.broker_url else None,
        replicas=settings.store.replicas,
        embedded=embedded,
    )
