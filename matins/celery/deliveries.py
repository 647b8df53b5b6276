"""Delivery as Celery sees it."""

import os
from typing import Any

from celery import signals

from matins.celery.pool import draining
from matins.celery.transport import DELIVER_TASK
from matins.core.errors import StoreUnavailableError
from matins.core.model.queues import DELIVERIES
from matins.delivery.listening.supervisor import Listening
from matins.delivery.sender import Sender

_STINT = 0.25  # seconds for which a thread stays with one lane, while others may wait


def register_deliveries(app: Any, sender: Sender, listening: Listening) -> None:

    def deliver(lane: str, _queue: str, stamp: int) -> str | None:
        try:
            return sender.serve(lane, stamp, _STINT)
        except StoreUnavailableError:  # we are stopping, and the beat will take it from here
            return None

    def listen(sender: Any, **_: object) -> None:
        if sender.app is app and DELIVERIES in app.amqp.queues.consume_from:
            listening.start()

    def drain(**_: object) -> None:
        listening.stop()
        if not sender.drain():
            # Python's own exit would wait for the sends that hang.
            signals.worker_shutdown.connect(lambda **_: os._exit(0), weak=False)

    app.task(deliver, name=DELIVER_TASK, shared=False)
    signals.worker_ready.connect(listen, weak=False)
    draining.connect(drain, weak=False)
