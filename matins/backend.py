"""The parts that the client and every role work with, wired together."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from redis import Redis

from matins.adapters.registry import Adapters
from matins.errors import InputError, StoreUnavailableError
from matins.model.entry import Entry, Message
from matins.model.job import Definition
from matins.model.run import Output, Run
from matins.results.routing import Router
from matins.settings import Settings, load_settings
from matins.settings.load import config_file
from matins.store import Store
from matins.store.connection import connect
from matins.store.embedded import EmbeddedStore
from matins.store.scripts import Dispatch

if TYPE_CHECKING:
    from matins.broker.publisher import Publisher
    from matins.results.compose import Composer

# The sections that take effect without a restart.
_LIVE = ("destinations", "platforms", "delivery", "agent", "policy", "concurrency_groups", "timezone")


def _version(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


class Backend:
    """Making one touches no network."""

    def __init__(
        self, settings: Settings, *, redis: Redis | None = None, clock: Callable[[], int] | None = None
    ) -> None:
        self.embedded: EmbeddedStore | None = None
        if settings.redis_url:
            self.url = settings.redis_url.get_secret_value()
        else:
            self.embedded = EmbeddedStore(settings.home)
            self.url = self.embedded.url
        self.broker_url = settings.broker_url.get_secret_value() if settings.broker_url else self.url
        publish = self._publish if settings.broker_url else None
        self.store = Store(redis or connect(self.url), self.url, settings, publish, clock)
        self._file: tuple[Path, object] | None = None
        self._refresh_gap, self._looked_at = 0.0, -math.inf
        self._secret = ("", -math.inf)
        self._adopt(settings)

    @classmethod
    def load(cls) -> Self:
        """With the user's settings, which `refresh` then follows."""
        path = config_file()
        version = _version(path)
        backend = cls(load_settings())
        backend._file = (path, version)
        return backend

    def refresh(self) -> None:
        """Take up a changed settings file, so that a new destination or a mended token needs no restart."""
        if self._file is None or time.monotonic() - self._looked_at < self._refresh_gap:
            return
        self._looked_at = time.monotonic()
        path, known = self._file
        if (version := _version(path)) == known:
            return
        try:
            fresh = load_settings()
            self._adopt(self.settings.model_copy(update={name: getattr(fresh, name) for name in _LIVE}))
        except InputError as error:
            logging.getLogger("matins").error("keeping the old settings: %s", error)
        self._file = (path, version)

    def _adopt(self, settings: Settings) -> None:
        self.settings, self.masker = settings, settings.masker()
        self.adapters = Adapters(settings, self.webhook_secret)
        self.router = Router(self.adapters, settings)
        vars(self).pop("composer", None)

    @cached_property
    def composer(self) -> "Composer":
        from matins.results.compose import Composer

        return Composer(self.settings, self.adapters, self.router)

    @cached_property
    def publisher(self) -> "Publisher":
        from matins.broker.publisher import Publisher

        return Publisher(self.broker_url, self.settings.namespace)

    def start_store(self) -> None:
        """Start the embedded store, if that is the one in use and it is not running."""
        if self.embedded:
            self.embedded.ensure()

    def warm_up(self) -> None:
        """For a role: build the models now, so that the first run does not wait for that."""
        for model in (Definition, Run, Output, Entry, Message):
            model.model_rebuild()
        _ = self.composer
        self._refresh_gap = 0.01  # seconds; a role that is busy would look at the file twice for each run

    def webhook_secret(self) -> str:
        from matins.adapters.webhook import new_secret

        configured = self.settings.platforms.webhook.secret
        if configured:
            return configured.get_secret_value()
        if time.monotonic() > self._secret[1]:  # only a restore changes it
            self._secret = (self.store.fleet.secret("webhook", new_secret), time.monotonic() + 1)
        return self._secret[0]

    def close(self) -> None:
        self.store.close()
        if "publisher" in vars(self):
            self.publisher.close()

    def _publish(self, messages: list[Dispatch]) -> None:
        # The transition stands whatever happens here: a beat republishes what was never confirmed.
        with suppress(StoreUnavailableError):
            self.publisher.publish(messages)
            self.store.messages.confirm(messages)
