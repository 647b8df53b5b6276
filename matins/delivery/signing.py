"""The secret that signs webhooks."""

import math
import time

from matins.core.errors import NotFoundError
from matins.core.model.base import did_you_mean, quoted
from matins.core.settings.live import LiveSettings
from matins.store.fleet import Fleet


class SigningSecret:
    """The one in the settings; else one that is made once for each store."""

    def __init__(self, settings: LiveSettings, fleet: Fleet) -> None:
        self._settings, self._fleet = settings, fleet
        self._stored, self._stale_at = "", -math.inf

    def of_destination(self, name: str) -> str:
        settings, wanted = self._settings.current, name.casefold()
        if wanted not in map(str.casefold, settings.destinations):
            hint = (
                did_you_mean(name, settings.destinations) or " Name it under [destinations] in the settings."
            )
            raise NotFoundError(f"There is no destination {quoted(name)}.{hint}")
        own = {key.casefold(): value for key, value in settings.platforms.webhook.secrets.items()}
        return own[wanted].get_secret_value() if wanted in own else self()

    def warnings(self) -> list[str]:
        from matins.delivery.platforms.webhook import short_secrets

        config = self._settings.current.platforms.webhook
        return short_secrets(
            {"secret": config.secret} | {f"secrets.{key}": each for key, each in config.secrets.items()}
        )

    def __call__(self) -> str:
        from matins.delivery.platforms.webhook import new_secret

        if configured := self._settings.current.platforms.webhook.secret:
            return configured.get_secret_value()
        if time.monotonic() > self._stale_at:  # only a restore changes it
            self._stored, self._stale_at = self._fleet.secret("webhook", new_secret), time.monotonic() + 1
        return self._stored
