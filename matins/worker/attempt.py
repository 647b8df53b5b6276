"""One attempt at a run: what its runner works with, and how it is stopped."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from matins.backend import Backend
from matins.model.job import Definition
from matins.model.run import MAX_OUTPUT, MAX_STDERR, Run
from matins.model.secrets import secrets_in
from matins.store.leases import Lease
from matins.worker.capture import Capture
from matins.worker.environment import job_variables

StopReason = Literal["timeout", "cancelled", "taken back", "shutdown"]


class StoppedError(Exception):
    """The runner broke off, as it was asked to."""

    def __init__(self, reason: StopReason) -> None:
        self.reason = reason


class RunError(Exception):
    """The run failed. The message is the cause, as its owner will read it."""

    def __init__(self, cause: str, exit_code: int | None = None) -> None:
        super().__init__(cause)
        self.exit_code = exit_code


class Attempt:
    def __init__(self, backend: Backend, lease: Lease, run: Run, job: Definition) -> None:
        self.backend, self.lease, self.run, self.job = backend, lease, run, job
        own = job_variables(job.env)
        self.targets = backend.router.route(job.deliver, job.origin).targets
        self.variables = own | backend.composer.variables(job, run, next(iter(self.targets), None))
        self.masker = backend.masker.including(secrets_in([own, job.args, job.deliver, str(job.origin)]))
        self.output = Capture(MAX_OUTPUT, self.masker.secrets)
        self.stderr = Capture(MAX_STDERR, self.masker.secrets)
        self.saved = (0, 0)  # how much of each stream the store has
        self.started = time.monotonic()
        self._lock = threading.Lock()
        self._reason: StopReason | None = None
        self._interrupt: Callable[[], None] | None = None

    @property
    def time_left(self) -> float:
        return self.started + self.job.timeout.total_seconds() - time.monotonic()

    @property
    def stop_reason(self) -> StopReason | None:
        return self._reason or ("timeout" if self.time_left <= 0 else None)

    def stop(self, reason: StopReason) -> None:
        """Ask the runner to break off. The first reason stands."""
        with self._lock:
            if self._reason is None:
                self._reason = reason
                if self._interrupt:
                    self._interrupt()

    @contextmanager
    def interrupted_by(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """Inside the block, `stop` calls `interrupt`, which must not block; never after it."""
        with self._lock:
            if reason := self.stop_reason:
                raise StoppedError(reason)
            outer, self._interrupt = self._interrupt, interrupt
        try:
            yield
        finally:
            with self._lock:
                self._interrupt = outer
