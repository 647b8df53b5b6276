"""The worker as Celery sees it."""

from typing import Any

from celery import signals
from celery.exceptions import Ignore

from matins.celery.pool import draining, free_slots
from matins.celery.transport import RUN_TASK
from matins.core.errors import StoreUnavailableError
from matins.core.model.run import FAILED
from matins.worker.worker import Worker


class RunFailed(Exception):
    """Raised after a failure is recorded, only so that Flower shows the run as failed."""


def register_runs(app: Any, worker: Worker) -> None:
    pools: list[Any] = []

    def run(run_id: str, queue: str, stamp: int) -> str:
        try:
            result = worker.execute(run_id, queue, stamp, max(free_slots(pools[0]), 0) if pools else 0)
        except StoreUnavailableError:  # we are stopping, and the beat will take it from here
            result = None
        if result is None:
            raise Ignore  # a spare copy of a message must not overwrite the run's state in Flower
        if result.state in FAILED:
            raise RunFailed(result.error)
        return result.state

    def ready(sender: Any, **_: object) -> None:
        pools[:] = [sender.pool]
        worker.overruns.slots = sender.controller.concurrency

    def revoked(request: Any, **_: object) -> None:
        # Celery drops every copy of a revoked task, so its run would stay queued for ever.
        if request.task == RUN_TASK:
            worker.cancel(request.id, "It was revoked through Celery.")

    app.task(run, name=RUN_TASK, throws=(RunFailed,), shared=False)
    draining.connect(lambda **_: worker.drain(), weak=False)
    signals.worker_ready.connect(ready, weak=False)
    signals.task_revoked.connect(revoked, weak=False)
    signals.worker_shutdown.connect(lambda **_: worker.overruns.exit_if_stuck(), weak=False)
