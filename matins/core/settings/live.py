"""Settings that follow their file, so that a new destination or a mended token needs no restart."""

import logging
import math
import time
from pathlib import Path
from typing import Self

from matins.core.errors import InputError
from matins.core.settings.load import at_place, config_file, load_settings
from matins.core.settings.model import Settings

_LIVE_SECTIONS = (
    "destinations",
    "platforms",
    "delivery",
    "agent",
    "celery",
    "policy",
    "callers",
    "concurrency_groups",
    "timezone",
)


class LiveSettings:
    def __init__(self, settings: Settings) -> None:
        self.refresh_gap = 0.0  # seconds between two looks at the file
        self._looked_at = -math.inf
        self._file: tuple[Path, object] | None = None
        self._adopt(settings)

    @classmethod
    def load(cls, **place: str | None) -> Self:
        """`place` may name another store, broker or namespace than the settings do."""
        path = config_file()
        version = _version(path)  # first, so that a change made while we read is seen later
        live = cls(at_place(load_settings(), place))
        live._file = (path, version)
        return live

    def refresh(self) -> Settings:
        """The settings as the file now has them. A file with a mistake in it changes nothing."""
        if self._file and time.monotonic() - self._looked_at >= self.refresh_gap:
            self._looked_at = time.monotonic()
            path, known = self._file
            if (version := _version(path)) != known:
                self._reload()
                self._file = (path, version)
        return self.current

    def _reload(self) -> None:
        try:
            fresh = load_settings()
        except InputError as error:
            logging.getLogger("matins").error("keeping the old settings: %s", error)
        else:
            self._adopt(
                self.current.model_copy(update={name: getattr(fresh, name) for name in _LIVE_SECTIONS})
            )

    def _adopt(self, settings: Settings) -> None:
        self.masker = settings.masker()
        self.current = settings


def _version(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
