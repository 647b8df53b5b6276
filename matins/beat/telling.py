"""Tells the owner of the store's mishaps."""

from itertools import islice

from matins.core.logs import log
from matins.core.model.mishap import Mishap
from matins.core.model.target import Target
from matins.core.settings.live import LiveSettings
from matins.delivery import notices
from matins.delivery.compose import Composer
from matins.store import Store

BATCH = 20
_JOBS_ASKED = 500


class Telling:
    def __init__(self, store: Store, settings: LiveSettings, composer: Composer) -> None:
        self._store, self._settings, self._composer = store, settings, composer

    def run_once(self) -> int | None:
        if not (untold := self._store.mishaps.untold()):
            return None
        self._settings.refresh()
        owners = self._composer.own_targets(
            each.definition for each in islice(self._store.jobs.all(), _JOBS_ASKED)
        )
        for mishap in untold[:BATCH]:
            self._tell(mishap, owners)
        return 0 if len(untold) > BATCH else None

    def _tell(self, mishap: Mishap, owners: list[Target]) -> None:
        text, targets = str(mishap), owners
        if mishap.kind == "backlog":
            targets = []
            if job := self._store.jobs.get(mishap.job_id):
                text = f"Job '{job.record.name or job.id}': {notices.backlog(job.record, mishap.detail)}"
                # Its own targets are likely to be the ones that do not work.
                targets = [*self._composer.failure_targets(job.definition), *owners]
        entries = self._composer.own_notice(f"store.{mishap.kind}", text, targets, self._store.now())
        if self._store.mishaps.tell(mishap, entries) and entries:
            log.error("the store is in trouble", cause=text)
