"""Renews the leases that a process holds."""

import threading
import time
from collections.abc import Callable

from matins.backend import Backend
from matins.errors import StoreUnavailableError
from matins.logs import log
from matins.model.time import millis
from matins.roles.patience import outage
from matins.store.leases import Kind, Lease

_TICK = 0.2  # seconds


class Keeper:
    """A store that is out of reach ends nothing. Only its refusal to renew means that a lease is gone."""

    def __init__(self, backend: Backend, kind: Kind, on_tick: Callable[[], None] | None = None) -> None:
        """`on_tick` is called several times a second while any lease is held."""
        self.length = millis(backend.settings.worker.lease)
        self._leases, self._kind, self._on_tick = backend.store.leases, kind, on_tick
        self._held: dict[Lease, Callable[[], None] | None] = {}
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None

    def hold(self, lease: Lease, on_refused: Callable[[], None] | None = None) -> None:
        with self._changed:
            if not self._held:
                self._changed.notify_all()
            self._held[lease] = on_refused
            if self._thread is None:
                self._thread = threading.Thread(target=self._keep, name="keeper", daemon=True)
                self._thread.start()

    def release(self, lease: Lease) -> None:
        with self._changed:
            self._held.pop(lease, None)
            if not self._held:
                self._changed.notify_all()

    def wait_until_idle(self, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._held, seconds)

    def _keep(self) -> None:
        period = self.length / 4000
        renewed = time.monotonic()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._held)
            time.sleep(min(_TICK, period))
            try:
                if self._on_tick:
                    self._on_tick()
            except Exception as error:
                _report(error)
            try:
                if time.monotonic() - renewed >= period:
                    self._renew()
                    renewed = time.monotonic()
            except Exception as error:
                _report(error)

    def _renew(self) -> None:
        with self._changed:
            held = dict(self._held)
        for lease in self._leases.renew(self._kind, list(held), self.length):
            if on_refused := held[lease]:
                on_refused()


def _report(error: Exception) -> None:
    if isinstance(error, StoreUnavailableError):
        outage.began(error)
    else:
        log.error("could not tend the leases", exc_info=error)
