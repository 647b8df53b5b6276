"""Looking after an installation."""

import os
import socket
import time
from functools import partial
from pathlib import Path

from matins.client.limits import LimitMethods
from matins.client.preflight import missing_keys
from matins.core.distribution import version_findings
from matins.core.model.queues import worker_command
from matins.core.model.status import Role, Status
from matins.core.model.time import SECOND, humanize
from matins.delivery.signing import SigningSecret
from matins.store.job_records import StoredJob

_TOLERATED_SKEW = 30 * SECOND


class OperationMethods(LimitMethods):
    def status(self) -> Status:
        """The live roles, the totals, and whatever stops work from moving."""
        return self._monitor.status()

    def doctor(self) -> list[str]:
        """Everything that is wrong, each with its fix."""
        status, store = self.status(), self._store
        findings = [*status.problems, *store.server.findings(), *self._wrong_settings(), *version_findings()]
        if (skew := abs(self._lookup.now() - int(time.time() * SECOND))) > _TOLERATED_SKEW:
            findings.append(
                f"This machine's clock is {humanize(skew)} from the store's, by which jobs fire. Sync them both."
            )
        groups = {each.name for each in self.groups()}
        for stored in store.jobs.all():
            findings += [
                f"Job {stored.record.name or stored.id}: {each}"
                for each in self._wrong_with(stored, status.roles, groups)
            ]
        return list(dict.fromkeys(findings))

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Write everything, as of one instant, to a file. The roles wait while it is read."""
        self._store.start()
        self._store.backups.save(Path(path))

    def restore(self, path: str | os.PathLike[str], *, replace: bool = False) -> None:
        """Load a backup into an empty store, or with `replace`, over what is there. The file is checked first."""
        self._store.start()
        self._lookup.when_migratable(partial(self._store.backups.restore, Path(path), replace=replace))

    def _wrong_settings(self) -> list[str]:
        router, settings = self._router, self._settings.current
        named = router.route([*settings.destinations, *(["home"] if settings.delivery.home else [])])
        failure = router.problems(router.route(settings.delivery.failure_target))
        return [
            *router.problems(named),
            *SigningSecret(self._settings, self._store.fleet).warnings(),
            *(f"In the settings, delivery.failure_target: {each}" for each in failure),
        ]

    def _wrong_with(self, stored: StoredJob, roles: list[Role], groups: set[str]) -> list[str]:
        job = self._lookup.record(stored)
        hosts = {role.host for role in roles if job.pool in role.pools}
        found = [*job.problems, *filter(None, [job.last_delivery_error])]
        if job.state == "scheduled" and not hosts and any(role.pools for role in roles):
            found.append(f"No worker serves its pool. Start `{worker_command(job.pool)}`.")
        # Other machines have other keys.
        if job.state == "scheduled" and (not hosts or socket.gethostname() in hosts):
            found += missing_keys(stored.definition, self._settings.current)
        return found + [
            f"Its group {group} has no size, so it counts as 1. Set it with `matins group set`."
            for group in job.groups
            if group not in groups
        ]
