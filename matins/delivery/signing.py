"""The secret that signs webhooks."""

import math
import time

from matins.core.settings.live import LiveSettings
from matins.store.fleet import Fleet


class SigningSecret:
    """The one in the settings; else one that is made once for each store."""

    def __init__(self, settings: LiveSettings, fleet: Fleet) -> None:
        self._settings, self._fleet = settings, fleet
        self._stored, self._stale_at = "", -math.inf

    def __call__(self) -> str:
        from matins.delivery.platforms.webhook import new_secret

        if configured := self._settings.current.platforms.webhook.secret:
            return configured.get_secret_value()
        if time.monotonic() > self._stale_at:  # only a restore changes it
            self._stored, self._stale_at = self._fleet.secret("webhook", new_secret), time.monotonic() + 1
        return self._stored
