"""Brings a store of an earlier format up to date, in place.

The position is kept in the store, and each batch moves it on in the script that does the batch's work. So a process
that dies leaves nothing half done, and every process that meets the store meanwhile lends a hand.
"""

import logging
import threading
from typing import Any

from matins.core.errors import EarlierReleaseError, StoreUnavailableError
from matins.store.keys import FORMAT, MIGRATING
from matins.store.migrations.steps import FIRST_STEPS, STEPS
from matins.store.repository import Repository, text
from matins.store.scripts import Scripts

_log = logging.getLogger("matins")


class Migration(Repository):
    def __init__(self, scripts: Scripts) -> None:
        super().__init__(scripts)
        self._lock = threading.Lock()

    def run(self) -> None:
        """Returns once there is nothing left to migrate."""
        with self._lock:
            if self.advance():
                _log.warning(
                    "Migrating the store to format %d. If this is interrupted, the next start goes on.",
                    FORMAT,
                )
            while self.advance():
                pass

    def advance(self) -> bool:
        """One batch. False if there was none to do."""
        state, *details = self._call("migrations/begin", first_steps=FIRST_STEPS)
        if state == b"waiting":
            raise _earlier_release(*details)
        if state == b"done":
            return False
        number, offset, to = details
        if to > FORMAT:
            raise StoreUnavailableError(
                f"A later Matins is migrating the store to format {to}. Try again in a moment."
            )
        if number == len(STEPS):
            self._call("migrations/end", step=number, offset=offset)
        else:
            self._batch(number, offset)
        return True

    def refuse_earlier_roles(self) -> None:
        if roles := self._call("migrations/earlier_roles"):
            raise _earlier_release(roles, 0)

    def begin_restored(self, redis: Any, format: int) -> None:
        """Nobody has a lease in a store that has just been restored, so there is nobody to wait for."""
        position = {"step": FIRST_STEPS[format], "offset": 0, "to": FORMAT}
        redis.pipeline().hset(self._keys.migration, mapping=position).set(
            self._keys.format, MIGRATING
        ).execute()

    def _batch(self, number: int, offset: int) -> None:
        step = STEPS[number]
        position = {
            "step": number,
            "offset": offset,
            "index": getattr(self._keys, step.index),
            "size": step.size,
        }
        if step.rewrite is None:
            self._call(step.script, **position)
        elif (definitions := self._call("migrations/definitions", **position)) != 0:
            jobs = list(map(step.rewrite, definitions))
            position["size"] = len(jobs) or 1
            self._call(step.script, [each for each, _ in jobs], jobs=[about for _, about in jobs], **position)


def _earlier_release(roles: list[bytes], leases: int) -> EarlierReleaseError:
    who = ", ".join(map(text, sorted(roles)[:20])) or f"runs or sends are still under way ({leases})"
    return EarlierReleaseError(
        f"The store must be migrated to format {FORMAT}, but an earlier Matins is still using it: {who}. "
        "Stop its roles, with `matins down` or as you started them. Nothing has been changed."
    )
