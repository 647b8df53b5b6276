"""Runs a role as a Celery worker."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from celery import signals
from celery.app.trace import setup_worker_optimizations
from celery.worker import state

from matins.celery.pool import draining
from matins.core.model.queues import DELIVERIES, pool_of
from matins.core.settings.live import LiveSettings
from matins.store import Store
from matins.store.presence import Presence, process_name


def consume(app: Any, role: str, queues: Sequence[str], concurrency: int) -> int:
    """Serve the queues until told to stop. Returns the exit code."""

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


def announce_when_ready(app: Any, store: Store, settings: LiveSettings) -> None:
    """Show a Celery worker in `matins status`, whether we or the `celery` command started it."""
    presences: list[Presence] = []
    presence_of = partial(Presence, store.fleet, store.limits, settings)

    def ready(sender: Any, **_: object) -> None:
        if sender.app is not app:
            return
        queues, slots = set(app.amqp.queues.consume_from), sender.controller.concurrency
        if pools := sorted(map(pool_of, queues - {DELIVERIES})):
            presences.append(presence_of("worker", _progress, pools, slots))
        if DELIVERIES in queues:
            presences.append(presence_of("deliver", _progress, concurrency=slots))
        for presence in presences:
            presence.start()

    def leaving(**_: object) -> None:
        while presences:
            presences.pop().stop()

    signals.worker_ready.connect(ready, weak=False)
    draining.connect(leaving, weak=False)
    signals.worker_shutdown.connect(leaving, weak=False)
