"""Calls an outside monitor while all is well, so that the monitor notices when all of Matins is down."""

import threading

from matins.adapters import http
from matins.adapters.errors import SendError
from matins.backend import Backend
from matins.client.health import blockages, judged_roles
from matins.errors import MatinsError
from matins.logs import log
from matins.model.time import millis


class Heartbeat:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._settings = backend, backend.settings.heartbeat
        self._calling: threading.Thread | None = None

    def step(self) -> int | None:
        if (url := self._settings.url) and not (self._calling and self._calling.is_alive()):
            # In a thread, since a monitor or a broker that hangs must not hold up a fire.
            self._calling = threading.Thread(
                target=self._call, args=(url.get_secret_value(),), name="heartbeat", daemon=True
            )
            self._calling.start()
        return millis(self._settings.every)

    def _call(self, url: str) -> None:
        try:
            if self._work_moves() and not (reply := http.request("GET", url, 10)).ok:
                raise reply.failure()
        except (SendError, MatinsError) as error:
            log.warning("the heartbeat was not taken", error=str(error))

    def _work_moves(self) -> bool:
        working = {role.kind for role in judged_roles(self._backend) if not role.stuck}
        return {"worker", "deliver"} <= working and not blockages(self._backend)
