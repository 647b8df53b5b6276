"""Listens to one platform, for as long as this process has the lease."""

import threading
import time
from importlib import import_module
from itertools import islice

from matins.core.errors import StoreUnavailableError
from matins.core.logs import log
from matins.core.model.entry import NewEntry
from matins.core.model.ids import derive
from matins.core.model.incident import LISTENING, listener_id
from matins.core.model.time import SECOND, millis
from matins.core.settings.live import LiveSettings
from matins.delivery import incidents
from matins.delivery.compose import Composer
from matins.delivery.listening.base import Heard, Listener, TakenError
from matins.delivery.listening.responder import Responder
from matins.delivery.platforms.errors import PermanentError, SendError, WaitError
from matins.store import Store
from matins.store.chats import Position
from matins.store.leases import Lease
from matins.store.outage import RETRY_PAUSE, outage

# In seconds. Each rest is twice the last.
FIRST_REST, _LONGEST_REST = 300.0, 3600.0  # after a refusal
_FIRST_RETRY, _LONGEST_RETRY = 0.5, 30.0  # after a fault that may pass
_LONGEST_SILENCE = 600.0  # of such faults, before it is an incident
_CLOCKS_DIFFER = 2 * SECOND


class PlatformListening:
    def __init__(self, platform: str, store: Store, settings: LiveSettings, composer: Composer) -> None:
        self._platform, self._store, self._settings, self._composer = platform, store, settings, composer
        self._lease, self._responder = Lease(platform), Responder(store)
        self._stopping = threading.Event()
        self._listener: Listener | None = None
        self._clean_polls, self._rest, self._failing_since = 0, 0.0, 0.0
        self._problem = ""
        self.config = getattr(settings.current.platforms, platform)
        self._account = derive(
            self.config.api_url, self.config.token and self.config.token.get_secret_value()
        )

    def hold(self) -> Position | None:
        """Take or renew the lease. None if another process has it."""
        if self._stopping.is_set():
            return None
        return self._store.chats.listen(
            self._lease, self._account, millis(self._settings.current.worker.lease)
        )

    def stop(self) -> None:
        """A poll that is under way is left to itself. What it brings is heard again by whoever listens next."""
        self._stopping.set()
        self._store.chats.listen(self._lease, self._account, 0)

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                rest = self.poll()
            except StoreUnavailableError as error:
                outage.began(error)
                rest = RETRY_PAUSE
            except Exception:
                log.exception("listening failed", platform=self._platform)
                rest = _LONGEST_RETRY
            self._stopping.wait(rest)

    def poll(self) -> float:
        """Returns the seconds to rest before the next."""
        if not (position := self.hold()):
            return 1.0
        try:
            if not (self.config.token and self.config.api_url):
                raise PermanentError("It has no token, or no api_url")
            batch = self._current_listener().poll(position.cursor)
        except (SendError, TakenError) as error:
            return self._failed(error) if self.hold() else 0.0
        if batch.heard and self.hold() != position:
            return 0.0

        fresh = [
            each for each in batch.heard if (each.at or position.since) >= position.since - _CLOCKS_DIFFER
        ]
        entries = [entry for each in fresh if (entry := self._hear(each))]
        if entries or batch.cursor != position.cursor:
            self._store.chats.advance(self._lease, self._account, batch.cursor, entries)
        if batch.problem and batch.problem != self._problem:
            self._report(batch.problem, taken=False)
        self._problem, self._failing_since = batch.problem, 0.0
        self._clean_polls = 0 if batch.problem else self._clean_polls + 1
        if self._clean_polls == 2:  # the first may only have pushed the other program aside
            self._rest = 0.0
            incidents.close(self._store, listener_id(self._platform), LISTENING)
        return 0.0

    def _current_listener(self) -> Listener:
        if self._listener is None:
            module = import_module(f"matins.delivery.listening.{self._platform}")
            self._listener = getattr(module, f"{self._platform.title()}Listener")(
                self._settings.current, self._store, self._stopping
            )
        return self._listener

    def _hear(self, heard: Heard) -> NewEntry | None:
        listener = self._current_listener()
        if heard.user not in self.config.allowed_users:
            if heard.press or heard.about or heard.is_direct:
                log.warning(
                    "a user who is not in allowed_users was ignored", platform=self._platform, user=heard.user
                )
            if heard.press:
                listener.acknowledge(
                    heard,
                    f"You may not answer. Your id, {heard.user}, is not in allowed_users.",
                    is_over=False,
                )
            return None
        if (response := self._responder.respond(heard)) is None:
            return None
        if heard.press:
            listener.acknowledge(heard, response.text, is_over=True)
        return self._composer.response(heard.place, response.text, response.once_for or heard.id)

    def _failed(self, error: SendError | TakenError) -> float:
        cause, self._clean_polls = self._settings.masker.everything(str(error)), 0
        if isinstance(error, TakenError | PermanentError):
            self._report(cause, taken=isinstance(error, TakenError))
            self._rest = min(max(self._rest * 2, FIRST_REST), _LONGEST_REST)
            return self._rest
        if not self._failing_since:
            self._failing_since = time.monotonic()
            log.warning("listening is held up", platform=self._platform, cause=cause)
        if (failing_for := time.monotonic() - self._failing_since) > _LONGEST_SILENCE:
            self._report(cause, taken=False)
        wait = min(error.seconds, _LONGEST_REST) if isinstance(error, WaitError) else 0.0
        return max(min(failing_for, _LONGEST_RETRY), _FIRST_RETRY, wait)

    def _report(self, cause: str, *, taken: bool) -> None:
        name = self._platform.title()
        text = f"Answers and replies cannot be read from {name} ({cause}). " + (
            "Another program, such as Hermes, reads the same bot, so Matins backs off. "
            "Give Matins a bot of its own, or turn listen off."
            if taken
            else f"Check [platforms.{self._platform}] in the settings, and what its token may read."
        )

        def alerts(now: int) -> list[NewEntry]:
            owners = self._composer.own_targets(
                each.definition for each in islice(self._store.jobs.all(), 500)
            )
            return self._composer.own_notice("listening.failed", f"{text} Links still work.", owners, now)

        log.error("listening failed", platform=self._platform, cause=text)
        incidents.report(
            self._store,
            self._settings.current.policy.cooldown,
            alerts,
            job_id=listener_id(self._platform),
            job_name=f"Listening to {name}",
            kind=LISTENING,
            error=text,
        )
