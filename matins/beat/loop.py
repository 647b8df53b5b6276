"""Runs the beat's duties in turn, and sleeps until one is due or the store says that something changed."""

import time
from dataclasses import dataclass
from typing import Protocol

from matins.backend import Backend
from matins.beat.firing import Firing
from matins.beat.heartbeat import Heartbeat
from matins.beat.pruning import Pruning
from matins.beat.releasing import Releasing
from matins.beat.republishing import Republishing
from matins.beat.rescue import Rescue
from matins.beat.restoring import Restoring
from matins.beat.stalls import Stalls
from matins.beat.watch import Watch
from matins.errors import StoreUnavailableError
from matins.logs import log
from matins.model.time import SECOND, millis
from matins.roles import lifecycle
from matins.roles.patience import RETRY_PAUSE, outage
from matins.roles.presence import Presence
from matins.schedule.cron_fields import read_cron


class Duty(Protocol):
    def step(self) -> int | None:
        """One bounded pass. Returns the milliseconds until the next is needed; None means at the next tick."""


@dataclass(slots=True)
class _Slot:
    duty: Duty
    urgent: bool = False  # runs at every tick and every wake-up, whatever rest it asked for
    due: float = 0.0


class Beat:
    def __init__(self, backend: Backend) -> None:
        lease = millis(backend.settings.worker.lease)
        self.rounds = 0
        self._wakeups = backend.store.wakeups
        # A sleep's timer stops while the machine is suspended, so no sleep is longer than a tick.
        self._tick = min(SECOND, lease // 4)
        self._watch = Watch(longest_pause=lease // 2)
        self._slots = [
            _Slot(Firing(backend, self._watch), urgent=True),  # first, since it keeps the watch
            _Slot(Releasing(backend), urgent=True),
            _Slot(Stalls(backend, self._watch)),
            _Slot(Rescue(backend, self._watch)),
            _Slot(Republishing(backend)),
            _Slot(Restoring(backend)),
            _Slot(Pruning(backend)),
            _Slot(Heartbeat(backend)),
        ]

    def run(self) -> None:
        while not lifecycle.stopping.is_set():
            try:
                self._round()
                self.rounds += 1
                outage.ended()
                self._wakeups.wait(min(slot.due for slot in self._slots) - time.monotonic())
            except StoreUnavailableError as error:
                outage.began(error)
                self._watch.interrupt()
                lifecycle.stopping.wait(RETRY_PAUSE)

    def _round(self) -> None:
        start = time.monotonic()
        for slot in self._slots:
            # Duties that are nearly due join this round, so that an idle beat wakes once a tick.
            if slot.urgent or slot.due <= start + self._tick / 10_000:
                rest = self._step(slot.duty)
                if rest is None or (slot.urgent and rest > self._tick):
                    rest = self._tick
                slot.due = time.monotonic() + rest / 1000

    def _step(self, duty: Duty) -> int | None:
        try:
            return duty.step()
        except StoreUnavailableError:
            raise
        except Exception:
            log.exception("a duty failed", duty=type(duty).__name__)
        return None


def run_beat(backend: Backend) -> None:
    if not lifecycle.prepare(backend):
        return
    read_cron("* * * * *")  # loads croniter now, and not as the first job falls due
    backend.warm_up()
    beat = Beat(backend)
    presence = Presence(backend, "beat", lambda: (beat.rounds, None))
    presence.start()
    try:
        beat.run()
    finally:
        presence.stop()
