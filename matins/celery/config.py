"""The Celery app's configuration."""

from typing import Any

from celery import Celery

from matins.celery.transport import broker_url, tls_options, transport_options
from matins.core.model.queues import RUNS
from matins.core.settings import Settings
from matins.store.broker import Broker


def create_app(settings: Settings, url: str, broker: Broker) -> Any:
    app = Celery("matins", set_as_current=False, fixups=[])
    app.matins_broker = broker  # for our consumer
    app.conf.update(
        # These two, unlike `broker_url`, are not overridden by a CELERY_BROKER_URL meant for another app.
        broker_read_url=broker_url(url),
        broker_write_url=broker_url(url),
        broker_url=broker_url(url),
        broker_use_ssl=tls_options(url) or False,
        broker_transport_options=transport_options(url, settings.namespace),
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        accept_content=["json"],
        task_default_queue=RUNS,
        task_ignore_result=True,
        result_backend_thread_safe=True,  # there is none; or each new thread would scan all packages to learn that
        worker_pool="matins.celery.pool:Pool",
        worker_consumer="matins.celery.consumer:Consumer",
        worker_concurrency=settings.worker.concurrency,
        # A full worker must leave runs in the queue, for an idle one to take.
        worker_disable_prefetch=True,
        worker_enable_prefetch_count_reduction=False,
        worker_cancel_long_running_tasks_on_connection_loss=True,  # moot with early acks; silences a warning
        worker_disable_rate_limits=True,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
    )
    return app
