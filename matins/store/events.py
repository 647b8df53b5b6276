"""What happens, as it happens. Nothing is kept: whoever was not listening reads the records instead."""

from collections.abc import Generator

from matins.core.model.status import Event
from matins.store.repository import Repository, text


class Events(Repository):
    def listen(self, timeout: float) -> Generator[Event | None, None, None]:
        """None comes first, once nothing more can be missed; and then for each silence of `timeout` seconds,
        and each event of another tenant.
        """
        with self._redis() as redis, redis.pubsub() as subscription:
            subscription.subscribe(self._keys.events)
            while True:
                message = subscription.get_message(timeout=timeout)
                if message is None:
                    # A connection that has died in silence must not look like a quiet store.
                    self._call("fleet/now")
                if not (message and message["type"] == "message"):
                    yield None
                    continue
                event = Event(*text(message["data"]).split(" ")[:5])
                yield event if self._scripts.tenant in (None, event.tenant) else None
