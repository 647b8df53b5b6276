"""What the client's methods are built from."""

import os
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import NamedTuple, Self
from weakref import WeakSet

from matins.client.arguments import checked
from matins.client.job_writer import JobWriter
from matins.client.lookup import Lookup
from matins.client.monitor import Monitor
from matins.core.errors import NotFoundError
from matins.core.model.base import quoted
from matins.core.model.values import check_tenant
from matins.core.settings.live import LiveSettings
from matins.runs.finishing import Finisher
from matins.services import Services
from matins.store.job_records import NewJob


class StandIn(NamedTuple):
    """What `matins.testing` puts in place of the store and the roles."""

    services: Services
    do_the_work: Callable[[], None]


class ClientBase:
    def __init__(
        self, *, redis_url: str | None = None, namespace: str | None = None, broker_url: str | None = None
    ) -> None:
        """Each argument takes the place of that setting. This touches no network."""
        self._own_settings = LiveSettings.load(
            redis_url=redis_url, namespace=namespace, broker_url=broker_url
        )
        self._connect_afresh()
        _clients.add(self)

    def close(self) -> None:
        """Close the connections. The embedded store keeps running."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _within(self, tenant: str | None) -> Self:
        """A client to which no other tenant's records exist. With no tenant, this one."""
        if tenant is None or tenant == self._store.tenant:
            return self
        if self._store.tenant:
            raise NotFoundError(f"There is no tenant {quoted(tenant)}.", field="tenant")
        client, store = copy(self), self._store.within(checked(check_tenant, tenant, "tenant"))
        client._wire(replace(self._services, store=store), self._do_the_work)  # noqa: SLF001
        client._lookup.migration_wait = self._lookup.migration_wait  # noqa: SLF001
        return client

    def _lookup_within(self, tenant: str | None) -> Lookup:
        return self._within(tenant)._lookup  # noqa: SLF001

    def _connect_afresh(self) -> None:
        if _stand_ins:
            self._wire(*_stand_ins[0])
        else:
            self._wire(Services.open(self._own_settings))

    def _wire(self, services: Services, do_the_work: Callable[[], None] | None = None) -> None:
        self._services = services
        self._store = store = services.store
        self._settings = settings = services.settings
        self._router, self._adapters = services.router, services.adapters
        self._finisher = Finisher(store, settings, services.composer)
        self._lookup = Lookup(store, settings, self._router)
        self._writer = JobWriter(store, settings, self._router, self._lookup, self._finisher)
        self._monitor = Monitor(store, settings, self._lookup)
        self._do_the_work = do_the_work
        self._hidden_jobs: dict[str, NewJob] = {}


_clients: WeakSet[ClientBase] = WeakSet()
_stand_ins: list[StandIn] = []


def use_stand_in(stand_in: StandIn | None) -> None:
    """For every client of this process, made before or after. None ends that."""
    _stand_ins[:] = [stand_in] if stand_in else []
    _connect_all_afresh()


def _connect_all_afresh() -> None:
    for client in list(_clients):
        client._connect_afresh()  # noqa: SLF001


# A child must share no socket with its parent, nor wait for a lock that one of the parent's threads held.
os.register_at_fork(after_in_child=_connect_all_afresh)
