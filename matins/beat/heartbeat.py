"""Calls an outside monitor while all is well, so that the monitor notices when all of Matins is down."""

import threading

from matins.core.errors import MatinsError
from matins.core.logs import log
from matins.core.model.time import millis
from matins.core.settings import Settings
from matins.delivery.platforms import http
from matins.delivery.platforms.errors import SendError
from matins.runs.health import blockages, judged_roles
from matins.store import Store


class Heartbeat:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._calling: threading.Thread | None = None

    def run_once(self) -> int | None:
        if (url := self._settings.heartbeat.url) and not (self._calling and self._calling.is_alive()):
            # In a thread, since a monitor or a broker that hangs must not hold up a fire.
            self._calling = threading.Thread(
                target=self._call, args=(url.get_secret_value(),), name="heartbeat", daemon=True
            )
            self._calling.start()
        return millis(self._settings.heartbeat.every)

    def _call(self, url: str) -> None:
        try:
            if self._work_moves() and not (reply := http.request("GET", url, 10)).ok:
                raise reply.failure()
        except (SendError, MatinsError) as error:
            log.warning("the heartbeat was not taken", error=str(error))

    def _work_moves(self) -> bool:
        working = {role.kind for role in judged_roles(self._store, self._settings) if not role.stuck}
        return {"worker", "deliver"} <= working and not blockages(self._store, self._settings)
