"""Publishes again the messages that the broker has lost.

Age cannot tell a lost message from one that waits in a backlog, so this acts on evidence alone: the publish
was never confirmed; a later message of the queue has been consumed; or the queue was empty on two sweeps.
Evidence is used one sweep after it is seen, which gives a message in a worker's hands time to be claimed.
"""

from dataclasses import dataclass

from matins.core.logs import log
from matins.core.model.time import SECOND
from matins.store.broker import Broker
from matins.store.queues import Queues

BATCH = 200
SWEEP = SECOND


@dataclass(frozen=True, slots=True)
class _Seen:
    at: int
    consumed: int
    empty: bool


class Republishing:
    def __init__(self, queues: Queues, broker: Broker) -> None:
        self._queues, self._broker = queues, broker
        self._seen: dict[str, _Seen] = {}
        self._swept_at = 0
        self._lost_before: dict[str | None, int] = {}  # by queue; None for the unconfirmed

    def run_once(self) -> int | None:
        if not self._lost_before:
            self._sweep()
        for queue, before in list(self._lost_before.items()):
            count = self._queues.republish(queue, before, BATCH)
            if count:
                log.warning("messages republished", count=count, queue=queue)
            if count < BATCH:
                del self._lost_before[queue]
        return 0 if self._lost_before else SWEEP

    def _sweep(self) -> None:
        survey = self._queues.survey()
        if abs(survey.now - self._swept_at) < SWEEP // 2:
            return
        self._swept_at = survey.now
        if survey.oldest_unconfirmed and survey.oldest_unconfirmed < survey.now - SWEEP:
            self._lost_before[None] = survey.now - SWEEP
        earlier, self._seen = self._seen, {}
        for backlog in survey.backlogs:
            empty = self._broker.depth(backlog.queue) == 0
            self._seen[backlog.queue] = _Seen(survey.now, backlog.consumed, empty)
            if last := earlier.get(backlog.queue):
                before = last.at if last.empty and empty else last.consumed
                if backlog.oldest < before:
                    self._lost_before[backlog.queue] = before
