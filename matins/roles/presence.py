"""Tells the store that a role is alive, and whether it is getting anywhere."""

import os
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from matins.backend import Backend
from matins.errors import MatinsError, StoreUnavailableError
from matins.logs import log
from matins.model.status import Role, RoleKind
from matins.model.time import millis
from matins.roles.patience import outage

_HOST = socket.gethostname()


def process_name() -> str:
    return f"{os.getpid()}@{_HOST}"


class Presence:
    def __init__(
        self,
        backend: Backend,
        kind: RoleKind,
        progress: Callable[[], tuple[int, int | None]],
        pools: Sequence[str] = (),
        concurrency: int | None = None,
    ) -> None:
        """`progress` gives a count that grows as the role works, and how many of its slots are taken."""
        self._progress, self._done, self._moved_at = progress, 0, time.monotonic()
        self._fleet = backend.store.fleet
        self._lifetime = millis(backend.settings.worker.lease)
        self._role = Role(
            kind=kind,
            host=_HOST,
            pid=os.getpid(),
            started_at=datetime.now(UTC),
            pools=list(pools),
            concurrency=concurrency,
        )
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._announce, name="presence", daemon=True)

    def start(self) -> None:
        log.info("ready", pid=self._role.pid, pools=",".join(self._role.pools) or None)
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

    def _announce(self) -> None:
        pause = 0.0
        while not self._stopped.wait(pause):
            pause = self._lifetime / 3000
            try:
                self._fleet.announce(self._now(), self._lifetime)
                outage.ended()
            except StoreUnavailableError as error:
                outage.began(error)
                pause = min(pause, 0.5)
            except MatinsError as error:
                log.error("cannot use the store", error=str(error))
        with suppress(MatinsError):
            self._fleet.announce(self._role, 0)
