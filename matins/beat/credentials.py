"""Tells of lanes whose credentials are rejected, and has them tried again when the settings change."""

from matins.core.settings.live import LiveSettings
from matins.core.settings.platforms import Platforms
from matins.runs.finishing import Finisher
from matins.store.rejections import Rejections

BATCH = 20


class Credentials:
    def __init__(self, rejections: Rejections, settings: LiveSettings, finisher: Finisher) -> None:
        self._rejections, self._settings, self._finisher = rejections, settings, finisher
        self._tried: Platforms | None = None  # so a start counts as a change: variables are read only then

    def run_once(self) -> int | None:
        if (platforms := self._settings.refresh().platforms) != self._tried:
            self._rejections.retry()
            self._tried = platforms
        found = self._rejections.unreported(BATCH)
        for rejection in found:
            self._finisher.report_rejection(rejection)
        return 0 if len(found) == BATCH else None
