"""Keeps a worker's concurrency within the files that its process may have open."""

from typing import Any

from celery import signals

from matins.core.lifecycle import allow_open_files
from matins.core.logs import log
from matins.core.model.queues import DELIVERIES

_OF_THE_PROCESS = 48
_FOR_A_RUN = 12  # while its child starts: its pipes, its input, and a connection to the store
_FOR_A_SEND = 3


def fit_slots_at_start(app: Any) -> None:
    def on_init(sender: Any, **_: Any) -> None:
        if sender.app is app:
            _fit_slots(sender)

    signals.worker_init.connect(on_init, weak=False)


def _fit_slots(worker: Any) -> None:
    """`worker` is Celery's, before it has made its pool."""
    each = _FOR_A_SEND if set(worker.app.amqp.queues.consume_from) == {DELIVERIES} else _FOR_A_RUN
    needed = _OF_THE_PROCESS + each * worker.concurrency
    allowed = allow_open_files(needed)
    if allowed < needed:
        slots = max((allowed - _OF_THE_PROCESS) // each, 1)
        log.warning(
            f"concurrency lowered from {worker.concurrency} to {slots}, since only {allowed} files may be open. "
            f"To have it all, raise ulimit -n, or systemd's LimitNOFILE, to {needed}"
        )
        worker.concurrency = slots
