"""What the store knows of the messages that are in the broker's hands."""

from collections.abc import Sequence
from dataclasses import dataclass

from matins.store.repository import Repository, text
from matins.store.scripts import BrokerMessage


@dataclass(frozen=True, slots=True)
class Backlog:
    """A queue's messages that were published and are not yet claimed, and its runs that wait for their turn."""

    queue: str
    count: int
    oldest: int  # when the oldest was confirmed
    consumed: int  # all that were confirmed before this have left the queue


@dataclass(frozen=True, slots=True)
class QueueSurvey:
    now: int
    oldest_unconfirmed: int | None
    backlogs: list[Backlog]


@dataclass(frozen=True, slots=True)
class Released:
    wait: int | None  # until the next wait is over, if there is one
    dropped: list[str]  # runs whose retry is due, but must be dropped


class Queues(Repository):
    def confirm(self, published: Sequence[BrokerMessage]) -> None:
        self._call("queues/confirm", messages=[{"queue": each.queue, "id": each.id} for each in published])

    def survey(self) -> QueueSurvey:
        now, unconfirmed, rows = self._call("queues/survey", tenant=self._scripts.tenant)
        backlogs = [
            Backlog(text(queue), count, oldest, int(consumed)) for queue, count, oldest, consumed in rows
        ]
        return QueueSurvey(now, unconfirmed or None, backlogs)

    def waiting(self, queue: str, after: int, until: int) -> list[str]:
        """The oldest unclaimed ids of those that were confirmed in a span of time."""
        return [
            text(id)
            for index in (self._keys.published, self._keys.ready)
            for id in self._read("ZRANGEBYSCORE", index + queue, f"({after}", until, "LIMIT", 0, 10_000)
        ]

    def release_due(self, limit: int) -> Released:
        """Queue the lanes and runs whose wait is over."""
        wait, dropped = self._call("queues/release_due", limit=limit)
        return Released(None if wait < 0 else wait, list(map(text, dropped)))

    def republish(self, queue: str | None, before: int, limit: int) -> int:
        """Publish again a queue's messages from before a time; with no queue, the unconfirmed ones."""
        return int(self._call("queues/republish", queue=queue, before=before, limit=limit))
