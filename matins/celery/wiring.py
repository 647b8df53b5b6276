"""Builds the worker and the sender, and the Celery app that feeds them."""

from contextlib import suppress
from functools import cache, partial
from typing import Any

from celery import signals

from matins.agent.action import prompt_action
from matins.agent.dependencies import Dependencies
from matins.celery.config import create_app
from matins.celery.consuming import announce_when_ready, consume, stop_consuming
from matins.celery.deliveries import register_deliveries
from matins.celery.runs import register_runs
from matins.celery.slots import fit_slots_at_start
from matins.celery.task_action import TaskAction
from matins.client.internal import Client
from matins.client.restricted import for_agent
from matins.core import tracing
from matins.core.errors import StoreUnavailableError
from matins.core.logs import configure_logs
from matins.core.model.queues import DELIVERIES, run_queue
from matins.core.model.time import millis
from matins.delivery.listening.supervisor import Listening
from matins.delivery.sender import Sender
from matins.runs.attempt import Action
from matins.services import Services, start_role
from matins.store.lease_renewer import LeaseRenewer
from matins.store.leases import Kind
from matins.worker.actions import ACTIONS
from matins.worker.worker import Worker


def run_worker(pools: list[str], concurrency: int | None) -> int:
    """Until told to stop. Returns the exit code."""
    if not (services := start_role("worker", stop_consuming)):
        return 0
    slots = concurrency or services.settings.current.worker.concurrency
    return consume(_app(services), "worker", list(map(run_queue, pools)), slots)


def run_sender(concurrency: int | None) -> int:
    import matins.delivery.platforms.transport  # noqa: F401 - loaded now, and not during the first send

    if not (services := start_role("deliver", stop_consuming)):
        return 0
    with suppress(StoreUnavailableError):  # its variables may hold mended credentials
        services.store.rejections.retry()
    slots = concurrency or services.settings.current.delivery.concurrency
    return consume(_app(services), "deliver", [DELIVERIES], slots)


@cache
def standalone_app() -> Any:
    """For the `celery` command, which runs the process itself."""
    services = Services.open()
    services.store.start()
    signals.worker_init.connect(lambda **_: tracing.start(), weak=False)
    signals.setup_logging.connect(lambda **_: configure_logs(services.settings.current, "celery"), weak=False)
    return _app(services)


def build_worker(services: Services, renewer: LeaseRenewer) -> Worker:
    store, router, composer = services.store, services.router, services.composer
    client = Client(services)
    agent = Dependencies(
        store.memory, store.conversations, client.within, router, composer, partial(for_agent, client)
    )
    actions: dict[str, Action] = ACTIONS | {
        "prompt": partial(prompt_action, agent),
        "task": TaskAction(),
    }
    return Worker(store, services.settings, router, composer, renewer, actions, stop_consuming)


def build_sender(services: Services, renewer: LeaseRenewer) -> Sender:
    return Sender(
        services.store, services.settings, services.adapters, services.router, services.composer, renewer
    )


def _app(services: Services) -> Any:
    store, settings = services.store, services.settings

    def renewer(kind: Kind) -> LeaseRenewer:
        return LeaseRenewer(store.leases, kind, millis(settings.current.worker.lease))

    app = create_app(settings.current, store.broker_url, store.broker)
    # Before the handlers that may end the process on the spot.
    signals.worker_shutdown.connect(lambda **_: tracing.stop(), weak=False)
    fit_slots_at_start(app)
    announce_when_ready(app, store, settings)
    register_runs(app, build_worker(services, renewer("run")))
    register_deliveries(
        app, build_sender(services, renewer("lane")), Listening(store, settings, services.composer)
    )
    return app
