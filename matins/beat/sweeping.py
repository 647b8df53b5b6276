"""Drops the files that no run holds any more."""

from threading import Thread

from matins.core.errors import MatinsError
from matins.core.logs import log
from matins.core.model.time import MINUTE
from matins.core.settings.live import LiveSettings
from matins.store.files import Files


class Sweeping:
    def __init__(self, files: Files, settings: LiveSettings) -> None:
        self._files, self._settings = files, settings
        self._deleting: Thread | None = None

    def run_once(self) -> int | None:
        dropped, objects = self._files.sweep()
        # In a thread, since a bucket that hangs must not stop the beat.
        if objects and not (self._deleting and self._deleting.is_alive()):
            self._deleting = Thread(target=self._delete, args=(objects,), name="sweeping", daemon=True)
            self._deleting.start()
        return 0 if dropped else MINUTE // 6

    def _delete(self, objects: list[str]) -> None:
        try:
            for url in objects:
                self._files.delete_object(self._settings.current.files, url)
        except MatinsError as error:
            log.warning(
                "an old file could not be deleted", cause=self._settings.masker.everything(str(error))
            )
