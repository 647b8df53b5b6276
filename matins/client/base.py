"""What the client's methods are built from."""

from typing import Self

from matins.client.job_writer import JobWriter
from matins.client.lookup import Lookup
from matins.client.monitor import Monitor
from matins.runs.finishing import Finisher
from matins.services import Services


class ClientBase:
    def __init__(self) -> None:
        self._wire(Services.open())

    def close(self) -> None:
        """Close the connections. The embedded store keeps running."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _wire(self, services: Services) -> None:
        self._store = store = services.store
        self._settings = settings = services.settings
        self._router, self._adapters = services.router, services.adapters
        self._finisher = Finisher(store, settings, services.composer)
        self._lookup = Lookup(store, settings, self._router)
        self._writer = JobWriter(store, settings, self._router, self._lookup, self._finisher)
        self._monitor = Monitor(store, settings, self._lookup)
