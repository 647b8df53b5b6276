"""The Celery app, for `celery -A matins worker` and for Flower."""

from functools import cache
from typing import Any

from matins.backend import Backend
from matins.broker.app import create_app
from matins.delivery.task import register_deliveries
from matins.logs import configure_logs
from matins.roles.consuming import announce_when_ready
from matins.worker.task import register_runs

__all__ = ["app"]

app: Any


def _build(backend: Backend) -> Any:
    built = create_app(backend.settings, backend.broker_url)
    announce_when_ready(built, backend)
    register_runs(built, backend)
    register_deliveries(built, backend)
    return built


@cache
def _from_settings() -> Any:
    from celery import signals

    backend = Backend.load()
    backend.start_store()
    signals.setup_logging.connect(lambda **_: configure_logs(backend.settings, "celery"), weak=False)
    return _build(backend)


def __getattr__(name: str) -> Any:
    # Built on first use, so that importing this module reads no settings and starts no store.
    if name != "app":
        raise AttributeError(f"module 'matins.celery' has no attribute {name!r}")
    return _from_settings()
