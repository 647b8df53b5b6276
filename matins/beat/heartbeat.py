"""Calls an outside monitor while all is well, so that the monitor notices when all of Matins is down."""

import threading

from matins.adapters import http
from matins.adapters.errors import SendError
from matins.backend import Backend
from matins.client.health import judged_roles
from matins.logs import log
from matins.model.time import millis


class Heartbeat:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._settings = backend, backend.settings.heartbeat
        self._calling: threading.Thread | None = None

    def step(self) -> int | None:
        url, busy = self._settings.url, self._calling and self._calling.is_alive()
        if url and not busy and self._work_moves():
            # In a thread, since a monitor that hangs must not hold up a fire.
            self._calling = threading.Thread(
                target=_call, args=(url.get_secret_value(),), name="heartbeat", daemon=True
            )
            self._calling.start()
        return millis(self._settings.every)

    def _work_moves(self) -> bool:
        return {"worker", "deliver"} <= {role.kind for role in judged_roles(self._backend) if not role.stuck}


def _call(url: str) -> None:
    try:
        if not (reply := http.request("GET", url, 10)).ok:
            raise reply.failure()
    except SendError as error:
        log.warning("the heartbeat was not taken", error=str(error))
