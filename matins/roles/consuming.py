"""Runs a role as a Celery worker."""

import time
from collections.abc import Sequence
from typing import Any

from celery import signals
from celery.app.trace import setup_worker_optimizations
from celery.worker import state

from matins.backend import Backend
from matins.broker.pool import draining
from matins.model.queues import DELIVERIES, pool_of
from matins.roles import lifecycle
from matins.roles.keeper import Keeper
from matins.roles.presence import Presence, process_name


def consume(app: Any, backend: Backend, role: str, queues: Sequence[str], concurrency: int) -> int:
    """Serve the queues until told to stop. Returns the exit code."""
    if not lifecycle.prepare(backend, on_stop=stop_consuming):
        return 0
    backend.warm_up()
    name = f"{role}-{process_name()}"
    # The `celery` command's own worker class would take over our signals and print a banner.
    setup_worker_optimizations(app, name)
    _ = app.backend  # now, or the first runs would all look it up at once
    worker = app.WorkController(
        hostname=name,
        queues=list(queues),
        concurrency=concurrency,
        heartbeat_interval=10,  # for Flower alone; Celery's default of 2 s is a good part of an idle worker's CPU
        without_gossip=True,
        without_mingle=True,
        ready_callback=lambda consumer: signals.worker_ready.send(sender=consumer),
    )
    worker.start()
    return int(worker.exitcode or 0)


def stop_consuming() -> None:
    state.should_stop = 0  # Celery's event loop reads this as an exit code


def _progress() -> tuple[int, int]:
    return state.all_total_count[0], len(state.active_requests)


def announce_when_ready(app: Any, backend: Backend) -> None:
    """Show a Celery worker in `matins status`, whether we or the `celery` command started it."""
    presences: list[Presence] = []

    def ready(sender: Any, **_: object) -> None:
        if sender.app is not app:
            return
        queues, slots = set(app.amqp.queues.consume_from), sender.controller.concurrency
        if pools := sorted(map(pool_of, queues - {DELIVERIES})):
            presences.append(Presence(backend, "worker", _progress, pools, slots))
        if DELIVERIES in queues:
            presences.append(Presence(backend, "deliver", _progress, concurrency=slots))
        for presence in presences:
            presence.start()

    def leaving(**_: object) -> None:
        while presences:
            presences.pop().stop()

    signals.worker_ready.connect(ready, weak=False)
    draining.connect(leaving, weak=False)
    signals.worker_shutdown.connect(leaving, weak=False)


def let_finish(keeper: Keeper, seconds: float) -> bool:
    """Wait for the work in hand, unless we are told to hurry. True if it is all done."""
    deadline = time.monotonic() + seconds
    while not keeper.wait_until_idle(0.05):
        if lifecycle.hurrying.is_set() or time.monotonic() >= deadline:
            return False
    return True
