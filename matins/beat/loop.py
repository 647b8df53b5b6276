"""Runs the beat's duties in turn, and sleeps until one is due or the store says that something changed."""

import time
from dataclasses import dataclass
from typing import Protocol

from matins.beat.alerting import Alerting
from matins.beat.credentials import Credentials
from matins.beat.firing import Firing
from matins.beat.heartbeat import Heartbeat
from matins.beat.pruning import Pruning
from matins.beat.questions import Questions
from matins.beat.reinstating import Reinstating
from matins.beat.releasing import Releasing
from matins.beat.replanning import Replanning
from matins.beat.republishing import Republishing
from matins.beat.rescue import Rescue
from matins.beat.resuming import Resuming
from matins.beat.stalls import Stalls
from matins.beat.sweeping import Sweeping
from matins.beat.telling import Telling
from matins.beat.trimming import Trimming
from matins.beat.watch import Watch
from matins.core import lifecycle, tracing
from matins.core.errors import StoreFullError, StoreUnavailableError
from matins.core.logs import log
from matins.core.model.mishap import Mishap
from matins.core.model.time import SECOND, millis
from matins.core.schedule.cron_fields import read_cron
from matins.core.settings.live import LiveSettings
from matins.delivery.compose import Composer
from matins.runs.finishing import Finisher
from matins.services import start_role
from matins.store import Store
from matins.store.outage import PARTIAL, RETRY_PAUSE, outage
from matins.store.presence import Presence


class Duty(Protocol):
    def run_once(self) -> int | None:
        """One bounded pass. Returns the milliseconds until the next is needed; None means at the next tick."""


@dataclass(slots=True)
class _Slot:
    duty: Duty
    urgent: bool = False  # runs at every tick and every wake-up, whatever rest it asked for
    due: float = 0.0


class Beat:
    def __init__(self, store: Store, settings: LiveSettings, composer: Composer) -> None:
        finisher = Finisher(store, settings, composer)
        lease = millis(settings.current.worker.lease)
        self.rounds = 0
        self._wakeups, self._mishaps = store.wakeups, store.mishaps
        # A sleep's timer stops while the machine is suspended, so no sleep is longer than a tick.
        self._tick = min(SECOND, lease // 4)
        self._watch = Watch(longest_pause=lease // 2)
        self._slots = [
            _Slot(Firing(store, self._watch), urgent=True),  # first, since it keeps the watch
            _Slot(Releasing(store, finisher), urgent=True),
            _Slot(Resuming(store)),
            _Slot(Alerting(store, settings, composer, self._watch)),
            _Slot(Replanning(store, lease)),
            _Slot(Telling(store, settings, composer)),
            _Slot(Questions(store, settings, composer)),
            _Slot(Stalls(store, settings, finisher, self._watch)),
            _Slot(Rescue(store, finisher, self._watch, lease)),
            _Slot(Republishing(store.queues, store.broker)),
            _Slot(Credentials(store.rejections, settings, finisher)),
            _Slot(Reinstating(store)),
            _Slot(Pruning(store)),
            _Slot(Trimming(store)),
            _Slot(Sweeping(store.files, settings)),
            _Slot(Heartbeat(store, settings.current)),
        ]

    def run(self) -> None:
        while not lifecycle.stopping.is_set():
            try:
                rest = self.run_round()
                self.rounds += 1
                outage.ended()
                self._wakeups.wait(rest)
            except StoreUnavailableError as error:
                outage.began(error)
                self._watch.interrupt()
                lifecycle.stopping.wait(RETRY_PAUSE)

    def run_round(self) -> float:
        """Returns the seconds until the next is needed."""
        start = time.monotonic()
        for slot in self._slots:
            # Duties that are nearly due join this round, so that an idle beat wakes once a tick.
            if slot.urgent or slot.due <= start + self._tick / 10_000:
                rest = self._run(slot.duty)
                if rest is None or (slot.urgent and rest > self._tick):
                    rest = self._tick
                slot.due = time.monotonic() + rest / 1000
        return min(slot.due for slot in self._slots) - time.monotonic()

    def _run(self, duty: Duty) -> int | None:
        try:
            return duty.run_once()
        except PARTIAL as error:  # the other duties go on, and may be what makes room
            outage.began(error)
            if isinstance(error, StoreFullError):
                self._mishaps.note(Mishap("full"))
        except StoreUnavailableError:
            raise
        except Exception:
            log.exception("a duty failed", duty=type(duty).__name__)
        return None


def run_beat() -> None:
    read_cron("* * * * *")  # loads croniter now, and not as the first job falls due
    if not (services := start_role("beat")):
        return
    store, settings = services.store, services.settings
    beat = Beat(store, settings, services.composer)
    presence = Presence(store.fleet, store.limits, settings, "beat", lambda: (beat.rounds, None))
    presence.start()
    try:
        beat.run()
    finally:
        presence.stop()
        tracing.stop()
