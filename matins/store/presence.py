"""Tells the store that a role is alive, whether it is getting anywhere, and which limits its settings name."""

import os
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from matins.core.errors import MatinsError, StoreUnavailableError
from matins.core.logs import log
from matins.core.model.status import Role, RoleKind
from matins.core.model.time import millis
from matins.core.settings.live import LiveSettings
from matins.store.fleet import Fleet
from matins.store.keys import FORMAT
from matins.store.limits import Limits, StoredLimits
from matins.store.outage import outage

_HOST = socket.gethostname()


def process_name() -> str:
    return f"{os.getpid()}@{_HOST}"


class Presence:
    def __init__(
        self,
        fleet: Fleet,
        limits: StoredLimits,
        settings: LiveSettings,
        kind: RoleKind,
        progress: Callable[[], tuple[int, int | None]],
        pools: Sequence[str] = (),
        concurrency: int | None = None,
    ) -> None:
        """`progress` gives a count that grows as the role works, and how many of its slots are taken."""
        self._progress, self._done, self._moved_at = progress, 0, time.monotonic()
        self._fleet, self._limits, self._settings = fleet, limits, settings
        self._written: Limits | None = None
        self._lifetime = millis(settings.current.worker.lease)
        self._role = Role(
            kind=kind,
            host=_HOST,
            pid=os.getpid(),
            started_at=datetime.now(UTC),
            format=FORMAT,
            pools=list(pools),
            concurrency=concurrency,
        )
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._announce, name="presence", daemon=True)

    def start(self) -> None:
        log.info("ready", pid=self._role.pid, pools=",".join(self._role.pools) or None)
        with suppress(MatinsError):  # before its first run, if the store is there
            self._write_limits()
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _now(self) -> Role:
        done, busy = self._progress()
        if done != self._done or (busy and busy >= (self._role.concurrency or 0)):
            self._done, self._moved_at = done, time.monotonic()
        idle_for = round((time.monotonic() - self._moved_at) * 1000)
        return self._role.model_copy(update={"busy": busy, "idle_for": idle_for})

    def _write_limits(self) -> None:
        """At the start and after a change they replace the store's. Otherwise they only fill a store that has none."""
        limits = Limits.of(self._settings.refresh())
        self._limits.write(limits, replace=limits != self._written, again=self._written is not None)
        self._written = limits

    def _announce(self) -> None:
        pause = 0.0
        while not self._stopped.wait(pause):
            pause = self._lifetime / 3000
            try:
                self._write_limits()
                self._fleet.announce(self._now(), self._lifetime)
                outage.ended()
            except StoreUnavailableError as error:
                outage.began(error)
                pause = min(pause, 0.5)
            except MatinsError as error:
                log.error("cannot use the store", error=str(error))
        with suppress(MatinsError):
            self._fleet.announce(self._role, 0)
