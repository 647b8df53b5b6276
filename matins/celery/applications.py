"""Another application's broker and result backend, through a plain Celery app. Only JSON is sent or read."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from celery import Celery, states
from celery.app.backends import by_url
from kombu import Queue
from kombu.exceptions import ContentDisallowed, DecodeError

from matins.core.model.job import Definition
from matins.core.model.run import SentTask
from matins.core.settings.celery import CeleryApp

_PATIENCE = 5  # seconds
_CONNECTIONS = 64


class NotSentError(Exception):
    """Nothing has reached the broker."""


class Ending(NamedTuple):
    state: str  # Celery's
    value: Any  # what it returned or raised
    traceback: str


class Application:
    """Safe to share between threads."""

    def __init__(self, config: CeleryApp) -> None:
        self.config, url = config, config.broker_url.get_secret_value()
        self._app = Celery("application", set_as_current=False, fixups=[])
        self._app.conf.update(
            # These two are not overridden by a CELERY_BROKER_URL meant for another app.
            broker_read_url=url,
            broker_write_url=url,
            broker_pool_limit=_CONNECTIONS,
            broker_connection_timeout=_PATIENCE,
            broker_transport_options={
                "confirm_publish": True,
                "max_retries": 1,
                "interval_start": 0.1,
                **dict.fromkeys(("socket_timeout", "socket_connect_timeout"), _PATIENCE),
                **config.broker_transport_options,
            },
            accept_content=["json"],
            result_accept_content=["json"],
            result_backend_transport_options=config.result_backend_transport_options,
            redis_socket_timeout=_PATIENCE,
            redis_socket_connect_timeout=_PATIENCE,
        )
        self._backend = None
        if config.result_backend:
            kind, url = by_url(config.result_backend.get_secret_value(), self._app.loader)
            self._backend = kind(app=self._app, url=url)

    def keeps_result_of(self, job: Definition) -> bool:
        return self._backend is not None and not job.task_options.get("ignore_result")

    def send(self, job: Definition, task: SentTask) -> None:
        """Raises NotSentError. After any other exception, the task may have been sent."""
        options: dict[str, Any] = job.task_options
        lifetime = options.get("expires")
        # A worker that comes back after the run has timed out must not start it.
        if self.keeps_result_of(job):
            lifetime = min(job.timeout.total_seconds(), lifetime or math.inf)
        message = self._app.amqp.create_task_message(
            task.id,
            job.task,
            job.task_args,
            job.args,
            expires=lifetime,
            origin="matins",
            root_id=task.id,
            ignore_result=options.get("ignore_result", False),
            **{name: options.get(name) for name in ("countdown", "time_limit", "soft_time_limit")},
        )
        with self._producer(task.queue) as producer:
            producer.publish(
                message.body,
                serializer="json",
                headers=options.get("headers", {}) | message.headers,
                # Nothing is declared: only the application knows its queues' arguments.
                exchange=options.get("exchange", ""),
                routing_key=options.get("routing_key", task.queue) if "exchange" in options else task.queue,
                priority=options.get("priority"),
                delivery_mode=2,
                timeout=_PATIENCE,
                confirm_timeout=_PATIENCE,
                **message.properties,
            )

    @contextmanager
    def _producer(self, queue: str) -> Iterator[Any]:
        """One whose connection has just worked. A send cannot be repeated, so that is found out first."""
        with self._app.producer_pool.acquire(block=True) as producer:
            connection = producer.connection
            try:
                if connection.transport.driver_type == "amqp":  # which drops what no queue takes
                    self._check_queue(producer, queue)
                else:
                    connection.ensure_connection(max_retries=1, interval_start=0.1)
            except Exception as error:
                connection.collect()
                producer.revive(connection)
                raise error if isinstance(error, NotSentError) else NotSentError(_cause(error)) from None
            try:
                yield producer
            except Exception as error:
                if _was_refused(error):  # a connection that had worked has had to be made anew
                    raise NotSentError(_cause(error)) from None
                raise

    def _check_queue(self, producer: Any, queue: str) -> None:
        def check() -> None:
            try:
                Queue(queue)(producer.channel).queue_declare(passive=True)
            except producer.connection.channel_errors as error:
                if getattr(error, "code", None) == 404:
                    raise NotSentError(
                        f"It has no queue {queue}, so no worker has ever listened there"
                    ) from None
                raise

        producer.connection.ensure(producer, check, max_retries=1, interval_start=0.1)()

    def state(self, task_id: str) -> Ending:
        """`PENDING` says nothing: the task may wait, run, or never have been sent."""
        if self._backend is None:
            return Ending(states.PENDING, None, "")
        try:
            found = self._backend.get_task_meta(task_id, cache=False)
        except (ContentDisallowed, DecodeError, ValueError):
            return Ending("UNREADABLE", None, "")
        return Ending(found["status"], found.get("result"), found.get("traceback") or "")

    def is_with_a_worker(self, task_id: str) -> bool:
        return any((self._app.control.inspect(timeout=1).query_task(task_id) or {}).values())

    def revoke(self, task_id: str) -> None:
        self._app.control.revoke(task_id, terminate=True)


def _was_refused(error: BaseException | None) -> bool:
    while error and not isinstance(error, ConnectionRefusedError):
        error = error.__cause__ or error.__context__
    return error is not None


def _cause(error: Exception) -> str:
    return f"It cannot be reached: {str(error).rstrip('.') or type(error).__name__}"
