"""`matins up`: runs every role, restarts one that dies, and drains them on Ctrl-C."""

import math
import os
import select
import signal
import time
from contextlib import suppress
from dataclasses import dataclass

from matins.cli.local.lock import UpLock
from matins.cli.local.role_process import BecomeRole, RoleProcess
from matins.client.internal import Client
from matins.core import lifecycle
from matins.core.errors import InputError, MatinsError
from matins.core.logs import log
from matins.core.model.queues import DELIVERIES

ROLES = ("beat", "worker", "deliver")

_STEADY = 10.0  # seconds of life after which a death is not part of a crash loop
_LONGEST_PAUSE = 30.0


@dataclass(slots=True)
class _Child:
    role: str
    process: RoleProcess | None = None
    start_at: float = 0.0
    pause: float = 0.0

    def tend(self) -> None:
        now = time.monotonic()
        if self.process and (code := self.process.poll()) is not None:
            self.forget_process()
            if self.role == "web" and code == InputError.exit_code:  # as when its port is taken
                log.error("going on without the dashboard")
                self.start_at = math.inf
                return
            self.pause = (
                0 if now - self.start_at > _STEADY else min(max(self.pause * 2, 0.25), _LONGEST_PAUSE)
            )
            self.start_at = now + self.pause
            log.warning(
                "restarting a role that died", which=self.role, exit_code=code, after=f"{self.pause:g}s"
            )
        if self.process is None and now >= self.start_at:
            self.start_at = now
            self.process = RoleProcess(self.role)

    def forget_process(self) -> None:
        if self.process:
            self.process.close()
        self.process = None


class Supervisor:
    def __init__(self, client: Client, *, web: bool) -> None:
        self._client = client
        self._children = {role: _Child(role) for role in (*ROLES, *["web"] * web)}
        self._waits_for_runs = False
        self._signalled, self._wake = os.pipe()
        os.set_blocking(self._wake, False)
        signal.set_wakeup_fd(self._wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def run(self) -> str | None:
        """It returns in each process that it forks, too: there, with the role that the process is to run."""
        with UpLock(self._client.settings.home).locked():
            lifecycle.prepare()
            if not self._client.wait_for_store():
                return None
            log.info("starting; Ctrl-C stops", store=self._client.store_url)
            try:
                self._supervise()
            except BecomeRole as forked:
                self._close()
                return forked.role
            except BaseException:
                self._drain()
                raise
            self._drain()
            return None

    def _supervise(self) -> None:
        while not lifecycle.stopping.is_set():
            self._keep_store_running()
            for child in self._children.values():
                child.tend()
            waiting = [each.start_at for each in self._children.values() if each.process is None]
            self._sleep(min([2.0, *(at - time.monotonic() for at in waiting)]))

    def _close(self) -> None:
        for child in self._children.values():
            child.forget_process()
        os.close(self._signalled)
        os.close(self._wake)
        self._client.close()

    def _drain(self) -> None:
        log.info("stopping; Ctrl-C again does not wait for runs")
        self._stop("beat", "worker")
        # Delivery goes last, so that the results of the last runs still go out.
        deadline = time.monotonic() + 3
        with suppress(MatinsError):
            while self._deliveries_wait() and time.monotonic() < deadline:
                self._sleep(0.05)
        self._stop(*self._children)
        log.info("stopped")

    def _deliveries_wait(self) -> bool:
        return any(backlog.queue == DELIVERIES for backlog in self._client.monitor.queues().backlogs)

    def _stop(self, *roles: str) -> None:
        processes = [process for role in roles if (process := self._children[role].process)]
        told = 0
        while alive := [process for process in processes if process.poll() is None]:
            if told < (2 if self._must_hurry() else 1):
                told += 1
                for process in alive:
                    process.terminate()
            self._sleep(0.2)
            self._keep_store_running()

    def _must_hurry(self) -> bool:
        """A second signal says so, unless it is the one that `matins down --wait` sends."""
        hurrying = lifecycle.hurrying.is_set()
        if not self._waits_for_runs and lifecycle.wait_request(self._client.settings.home).exists():
            self._waits_for_runs, hurrying = True, False
            lifecycle.hurrying.clear()
        return hurrying

    def _keep_store_running(self) -> None:
        if self._client.store_has_stopped():
            log.warning("restarting the embedded store")
            try:
                self._client.start_store()
            except MatinsError as error:
                log.error("the embedded store would not start", error=str(error))
                lifecycle.stopping.wait(5)

    def _sleep(self, seconds: float) -> None:
        """Until then, or until any signal comes."""
        if select.select([self._signalled], [], [], max(seconds, 0))[0]:
            os.read(self._signalled, 512)
