"""One attempt at a run: what its runner works with, and how it is stopped."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, TypeVar

from matins.backend import Backend
from matins.errors import StoreUnavailableError
from matins.model.entry import NewEntry
from matins.model.job import Definition
from matins.model.run import MAX_OUTPUT, MAX_STDERR, Fault, Run, Session
from matins.model.secrets import secrets_in
from matins.roles.patience import outage
from matins.store.leases import Lease
from matins.worker.capture import Capture
from matins.worker.environment import job_variables

_T = TypeVar("_T")

EMPTY_REPLY = "The agent's reply was empty. To say nothing on purpose, it must reply [SILENT]."

StopReason = Literal["timeout", "cancelled", "taken back", "shutdown"]


class StoppedError(Exception):
    """The runner broke off, as it was asked to."""

    def __init__(self, reason: StopReason) -> None:
        self.reason = reason


class RunError(Exception):
    """The run failed. The message is the cause, as its owner will read it."""

    def __init__(
        self, cause: str, exit_code: int | None = None, *, fault: Fault | None = None, wait: int | None = None
    ) -> None:
        super().__init__(cause)
        self.exit_code, self.fault, self.wait = exit_code, fault, wait


class Attempt:
    def __init__(self, backend: Backend, lease: Lease, run: Run, job: Definition, input: str = "") -> None:
        self.backend, self.lease, self.run, self.job = backend, lease, run, job
        self.input = input  # the output of the run that this one follows, or its event's payload
        self.session = Session()
        own = job_variables(job.env)
        self.targets = backend.router.route(job.deliver, job.origin).targets
        self.variables = own | backend.composer.variables(job, run, next(iter(self.targets), None))
        places = [own, job.args, job.deliver, job.origin and str(job.origin), job.monitor_url, job.base_url]
        self.masker = backend.masker.including(secrets_in(list(filter(None, places))))
        self.output = Capture(MAX_OUTPUT, self.masker.secrets)
        self.stderr = Capture(MAX_STDERR, self.masker.secrets)
        self.saved = (0, 0)  # how much of each stream the store has
        self.started = time.monotonic()
        self._lock = threading.Lock()
        self._stopped = threading.Event()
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
                self._stopped.set()
                if self._interrupt:
                    self._interrupt()

    def patiently(self, call: Callable[[], _T]) -> _T:
        """A call to the store from inside the run. An outage is waited out, until the attempt is stopped."""
        try:
            return outage.outlast(call, self._stopped)
        except StoreUnavailableError:
            raise StoppedError(self.stop_reason or "timeout") from None

    def act(self, entries: Sequence[NewEntry] = ()) -> None:
        """Record, before it happens, that the agent has an effect which a re-run would repeat."""
        if entries or not self.run.acted:
            if not self.patiently(lambda: self.backend.store.runs.act(self.lease, entries)):
                raise StoppedError("taken back")
            self.run = self.run.model_copy(update={"acted": True})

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
