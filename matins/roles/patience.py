"""Waiting out a store that cannot be reached."""

import threading
from collections.abc import Callable
from typing import TypeVar

from matins.errors import StoreUnavailableError
from matins.logs import log

_T = TypeVar("_T")

RETRY_PAUSE = 0.25  # seconds


class Outage:
    """Logs an outage once and its end once, however many threads run into it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._ongoing = False

    def began(self, error: StoreUnavailableError) -> None:
        with self._lock:
            known, self._ongoing = self._ongoing, True
        if not known:
            log.warning("waiting for the store", error=str(error))

    def ended(self) -> None:
        if not self._ongoing:
            return
        with self._lock:
            known, self._ongoing = self._ongoing, False
        if known:
            log.info("the store is back")

    def outlast(self, call: Callable[[], _T], give_up: threading.Event) -> _T:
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
