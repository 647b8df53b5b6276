"""What the store knows of the messages that are in the broker's hands."""

from collections.abc import Sequence
from dataclasses import dataclass

from matins.model.queues import DELIVERIES
from matins.store.part import Part, text
from matins.store.scripts import Dispatch


@dataclass(frozen=True, slots=True)
class Backlog:
    """A queue's messages that were published and are not yet claimed."""

    queue: str
    count: int
    oldest: int  # when the oldest was confirmed
    consumed: int  # all that were confirmed before this have left the queue


@dataclass(frozen=True, slots=True)
class Survey:
    now: int
    oldest_unconfirmed: int | None
    backlogs: list[Backlog]


class Messages(Part):
    def confirm(self, published: Sequence[Dispatch]) -> None:
        self._call("confirm_messages", messages=[{"queue": each.queue, "id": each.id} for each in published])

    def survey(self) -> Survey:
        now, unconfirmed, rows = self._call("survey_queues")
        backlogs = [
            Backlog(text(queue), count, oldest, int(consumed)) for queue, count, oldest, consumed in rows
        ]
        return Survey(now, unconfirmed or None, backlogs)

    def waiting(self, queue: str, after: int, until: int) -> list[str]:
        """The oldest unclaimed ids of those that were confirmed in a span of time."""
        with self._redis() as redis:
            return [
                text(id)
                for id in redis.zrangebyscore(self._keys.published + queue, f"({after}", until, 0, 10_000)
            ]

    def release_due(self, limit: int) -> int | None:
        """Queue the lanes and runs whose wait is over. Returns the time until the next one's is, if there is one."""
        wait = int(self._call("release_due", limit=limit))
        return None if wait < 0 else wait

    def deliveries_waiting(self) -> bool:
        return any(backlog.queue == DELIVERIES for backlog in self.survey().backlogs)

    def republish(self, queue: str | None, before: int, limit: int) -> int:
        """Publish again a queue's messages from before a time; with no queue, the unconfirmed ones."""
        return int(self._call("republish_messages", queue=queue, before=before, limit=limit))
