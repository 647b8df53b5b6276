"""Waiting out a store that cannot be reached."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from matins.core import lifecycle
from matins.core.errors import (
    BrokerUnavailableError,
    EarlierReleaseError,
    StoreFullError,
    StoreUnavailableError,
)
from matins.core.logs import log
from matins.store import Store

_T = TypeVar("_T")

RETRY_PAUSE = 0.25  # seconds
PARTIAL = (StoreFullError, BrokerUnavailableError)  # other calls go on working


class Outage:
    """Logs an outage once and its end once, however many threads run into it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._ongoing: object = None
        self._quiet_until = 0.0

    def began(self, error: StoreUnavailableError) -> None:
        if isinstance(error, PARTIAL):  # no call that works shows that it is over
            if time.monotonic() >= self._quiet_until:
                self._quiet_until = time.monotonic() + 60
                log.warning("work is held up", error=str(error))
            return
        with self._lock:
            # The roles that a migration waits for are named again whenever one has stopped.
            cause = str(error) if isinstance(error, EarlierReleaseError) else True
            known, self._ongoing = self._ongoing, cause
        if known != cause:
            log.warning("waiting for the store", error=str(error))

    def ended(self) -> None:
        if not self._ongoing:
            return
        with self._lock:
            known, self._ongoing = self._ongoing, None
        if known:
            log.info("the store is back")

    def retry_while_unavailable(self, call: Callable[[], _T], give_up: threading.Event) -> _T:
        """Repeat `call` until the store answers. Raises the last error once `give_up` is set."""
        while True:
            try:
                answer = call()
            except StoreUnavailableError as error:
                self.began(error)
                if give_up.wait(RETRY_PAUSE):
                    raise
            else:
                self.ended()
                return answer


outage = Outage()


def wait_for_store(store: Store) -> bool:
    """Start the embedded store if need be, and wait until the store answers. False if told to stop first."""
    store.start()
    with suppress(StoreUnavailableError):
        outage.retry_while_unavailable(store.now, lifecycle.stopping)
    return not lifecycle.stopping.is_set()
