"""Starts and stops listening as the settings say, and keeps the leases while the polls wait."""

import threading
from contextlib import suppress

from matins.core.errors import StoreUnavailableError
from matins.core.logs import log
from matins.core.model.incident import LISTENING, listener_id
from matins.core.settings.live import LiveSettings
from matins.delivery import incidents
from matins.delivery.compose import Composer
from matins.delivery.listening.platform import PlatformListening
from matins.store import Store

_PLATFORMS = ("telegram", "slack", "matrix")


class Listening:
    def __init__(self, store: Store, settings: LiveSettings, composer: Composer) -> None:
        self._store, self._settings, self._composer = store, settings, composer
        self._active: dict[str, PlatformListening] = {}
        self._off: set[str] = set()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="listening", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(2)

    def _run(self) -> None:
        tick = 0.0
        while not self._stopping.wait(tick):
            tick = min(self._settings.current.worker.lease.total_seconds() / 4, 1.0 if self._active else 2.0)
            try:
                with suppress(StoreUnavailableError):
                    self._settings.refresh()
                    for platform in _PLATFORMS:
                        self._tend(platform)
            except Exception:
                log.exception("listening failed")
        for each in self._active.values():
            with suppress(StoreUnavailableError):
                each.stop()

    def _tend(self, platform: str) -> None:
        config = getattr(self._settings.current.platforms, platform)
        if platform in self._active and self._active[platform].config != config:
            self._active.pop(platform).stop()
        if config.listen:
            self._off.discard(platform)
            if platform not in self._active:
                self._active[platform] = new = PlatformListening(
                    platform, self._store, self._settings, self._composer
                )
                threading.Thread(target=new.run, name=f"listening to {platform}", daemon=True).start()
            self._active[platform].hold()
        elif platform not in self._off:
            incidents.close(self._store, listener_id(platform), LISTENING)
            self._off.add(platform)
