"""Renews the leases of a process."""

import threading
import time
from collections.abc import Callable

from matins.core import lifecycle
from matins.core.errors import StoreUnavailableError
from matins.core.logs import log
from matins.store.leases import Kind, Lease, Leases
from matins.store.outage import outage

_TICK = 0.2  # seconds


class LeaseRenewer:
    """A store that is out of reach ends nothing. Only its refusal to renew means that a lease is gone."""

    def __init__(self, leases: Leases, kind: Kind, length: int) -> None:
        self.length = length
        self.on_tick: Callable[[], None] | None = None  # called several times a second while it has any lease
        self._store, self._kind = leases, kind
        self._leases: dict[Lease, Callable[[], None] | None] = {}
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None

    def add(self, lease: Lease, on_refused: Callable[[], None] | None = None) -> None:
        with self._changed:
            if not self._leases:
                self._changed.notify_all()
            self._leases[lease] = on_refused
            if self._thread is None:
                self._thread = threading.Thread(target=self._renew_forever, name="renewer", daemon=True)
                self._thread.start()

    def remove(self, lease: Lease) -> None:
        with self._changed:
            self._leases.pop(lease, None)
            if not self._leases:
                self._changed.notify_all()

    def wait_until_idle(self, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._leases, seconds)

    def let_finish(self, seconds: float) -> bool:
        """Wait for the work in hand, unless the process is told to hurry. True if it is all done."""
        deadline = time.monotonic() + seconds
        while not self.wait_until_idle(0.05):
            if lifecycle.hurrying.is_set() or time.monotonic() >= deadline:
                return False
        return True

    def _renew_forever(self) -> None:
        period = self.length / 4000
        renewed = time.monotonic()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._leases)
            time.sleep(min(_TICK, period))
            try:
                if self.on_tick:
                    self.on_tick()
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
            leases = dict(self._leases)
        for lease in self._store.renew(self._kind, list(leases), self.length):
            if on_refused := leases[lease]:
                on_refused()


def _report(error: Exception) -> None:
    if isinstance(error, StoreUnavailableError):
        outage.began(error)
    else:
        log.error("could not tend the leases", exc_info=error)
