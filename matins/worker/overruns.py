"""Inline functions that overran. A thread cannot be killed, so only a restart of the worker ends one."""

import os
import sys
import threading
import time
from collections.abc import Callable

from matins.core import lifecycle
from matins.core.logs import log
from matins.core.model.run import Result
from matins.runs.attempt import Attempt, StoppedError

Work = Callable[[], Result]

# A restart cuts other runs short, so it waits this many seconds for a moment when there are none.
_LONGEST_WAIT = 300


class Overruns:
    def __init__(self, idle: Callable[[], bool], stop_consuming: Callable[[], None]) -> None:
        self.slots = 1
        self._idle, self._stop_consuming = idle, stop_consuming
        self._stuck: set[Attempt] = set()
        self._restarting = False

    def run(self, attempt: Attempt, work: Work, finish: Callable[[Work], Result | None]) -> Result | None:
        """Do `work` and finish the run. If it is stopped first, it finishes at once, and the value is dropped."""
        outcome: Result | Exception

        def abandon() -> None:
            self._stuck.add(attempt)
            threading.Thread(
                target=self._abandon, args=(attempt, finish), name="overrun", daemon=True
            ).start()

        try:
            with attempt.interrupted_by(abandon):
                outcome = work()
        except Exception as error:
            outcome = error
        if attempt not in self._stuck:
            return finish(lambda: _unwrapped(outcome))
        self._stuck.remove(attempt)
        return None

    def exit_if_stuck(self) -> None:
        """The worker has drained. Python's own exit would wait for the stuck threads for ever."""
        # Under `up` its command line is the supervisor's, which starts another worker anyway.
        if self._restarting and not (lifecycle.stopping.is_set() or lifecycle.is_supervised()):
            os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
        if self._stuck:
            os._exit(0)

    def _abandon(self, attempt: Attempt, finish: Callable[[Work], Result | None]) -> None:
        finish(lambda: _unwrapped(StoppedError(attempt.stop_reason or "timeout")))
        deadline = time.monotonic() + _LONGEST_WAIT
        while attempt in self._stuck and attempt.stop_reason != "shutdown":
            if self._idle() or len(self._stuck) * 2 >= self.slots or time.monotonic() > deadline:
                log.warning(
                    "restarting to end an inline function", job_id=attempt.run.job_id, run_id=attempt.run.id
                )
                self._restarting = True
                self._stop_consuming()
                return
            time.sleep(0.1)


def _unwrapped(outcome: Result | Exception) -> Result:
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
