"""Looking after an installation."""

import os
import time
from pathlib import Path

from matins.client.status import StatusMethods
from matins.model.time import SECOND, roughly
from matins.store.jobs import StoredJob

_TOLERATED_SKEW = 30 * SECOND


class OperationMethods(StatusMethods):
    def doctor(self) -> list[str]:
        """Everything that is wrong, each with its fix."""
        status, store = self.status(), self._backend.store
        findings = [*status.problems, *store.server.findings(), *self._wrong_settings()]
        if (skew := abs(self._now() - int(time.time() * SECOND))) > _TOLERATED_SKEW:
            findings.append(
                f"This machine's clock is {roughly(skew)} from the store's, by which jobs fire. Sync them both."
            )
        served = {pool for role in status.roles for pool in role.pools}
        for stored in store.jobs.all():
            if isinstance(stored, StoredJob):
                findings += [
                    f"Job {stored.record.name or stored.id}: {each}"
                    for each in self._wrong_with(stored, served)
                ]
        return findings

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Write everything, as of one instant, to a file. The roles wait while it is read."""
        self._backend.start_store()
        self._backend.store.backups.save(Path(path))

    def restore(self, path: str | os.PathLike[str], *, replace: bool = False) -> None:
        """Load a backup into an empty store, or with `replace`, over what is there. The file is checked first."""
        self._backend.start_store()
        self._backend.store.backups.restore(Path(path), replace=replace)

    def _wrong_settings(self) -> list[str]:
        router, settings = self._backend.router, self._backend.settings
        named = router.route([*settings.destinations, *(["home"] if settings.delivery.home else [])])
        failure = router.problems(router.route(settings.delivery.failure_target))
        return [
            *router.problems(named),
            *(f"In the settings, delivery.failure_target: {each}" for each in failure),
        ]

    def _wrong_with(self, stored: StoredJob, served: set[str]) -> list[str]:
        job = self._record(stored)
        found = [*job.problems, *filter(None, [job.last_delivery_error])]
        if served and job.state == "scheduled" and job.pool not in served:
            found.append(f"No worker serves its pool. Start `matins worker --pool {job.pool}`.")
        return found
