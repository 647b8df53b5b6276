"""Looking after an installation."""

import os
import socket
import time
from pathlib import Path

from matins.client.doubts import missing_keys
from matins.client.status import StatusMethods
from matins.model.queues import worker_command
from matins.model.status import Role
from matins.model.time import SECOND, roughly
from matins.store.job_records import StoredJob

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
        for stored in store.jobs.all():
            if isinstance(stored, StoredJob):
                findings += [
                    f"Job {stored.record.name or stored.id}: {each}"
                    for each in self._wrong_with(stored, status.roles)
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

    def _wrong_with(self, stored: StoredJob, roles: list[Role]) -> list[str]:
        job = self._record(stored)
        hosts = {role.host for role in roles if job.pool in role.pools}
        found = [*job.problems, *filter(None, [job.last_delivery_error])]
        if job.state == "scheduled" and not hosts and any(role.pools for role in roles):
            found.append(f"No worker serves its pool. Start `{worker_command(job.pool)}`.")
        # Other machines have other keys.
        if job.state == "scheduled" and (not hosts or socket.gethostname() in hosts):
            found += missing_keys(stored.definition, self._backend)
        if (group := job.concurrency_group) and group not in self._backend.settings.concurrency_groups:
            found.append(
                f"Its group {group} has no size, so it counts as 1. Set it under [concurrency_groups]."
            )
        return found
