"""A sleep that ends early when something falls due sooner."""

from typing import Any

from matins.store.repository import Repository


class Wakeups(Repository):
    _subscription: Any = None

    def wait(self, seconds: float) -> bool:
        """True if woken. Subscribing counts as a wake-up, since a change may have just gone unheard."""
        try:
            with self._redis() as redis:
                if self._subscription is None:
                    self._subscription = redis.pubsub()
                    self._subscription.subscribe(self._keys.wake)
                woken = self._subscription.get_message(timeout=max(seconds, 0)) is not None
                for _ in range(1000 if woken else 0):
                    if self._subscription.get_message(timeout=0) is None:
                        break
                return woken
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        subscription, self._subscription = self._subscription, None
        if subscription is not None:
            subscription.close()
