"""A role's process under `matins up`. It is forked, so that the roles share the memory of what is loaded by then."""

import os
import signal
import sys
from typing import NoReturn

from matins.core import lifecycle

# On macOS the system's own libraries may crash in a process that was forked, so the role starts afresh there.
_CAN_STAY_FORKED = sys.platform == "linux"
_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD)


class BecomeRole(BaseException):
    """Raised in the new process, to leave the supervisor's code and close what that holds."""

    def __init__(self, role: str) -> None:
        self.role = role


class RoleProcess:
    def __init__(self, role: str) -> None:
        self._exit_code: int | None = None
        role_end, self._own_end = os.pipe()
        sys.stdout.flush()
        # Until the role has dropped our handlers, which would swallow a request to stop.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        try:
            self._pid = os.fork()
            if not self._pid:
                _detach(role_end)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
            os.close(role_end)
        if not self._pid:
            self.close()
            _become(role)

    def poll(self) -> int | None:
        """Its exit code, once it has ended."""
        if self._exit_code is None and (ended := os.waitpid(self._pid, os.WNOHANG))[0]:
            self._exit_code = os.waitstatus_to_exitcode(ended[1])
        return self._exit_code

    def terminate(self) -> None:
        if self._exit_code is None:
            os.kill(self._pid, signal.SIGTERM)

    def close(self) -> None:
        """The role stops when no process holds this end of its standard input."""
        os.close(self._own_end)


def open_standard_streams() -> None:
    """Those that were closed at the start. Or a pipe of ours would get the number of one, and a role lose its own."""
    for number, (name, mode) in enumerate([("stdin", "r"), ("stdout", "w"), ("stderr", "w")]):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
            os.set_inheritable(number, True)
            setattr(sys, name, os.fdopen(number, mode, closefd=False))


def _detach(standard_input: int) -> None:
    os.setsid()  # so that Ctrl-C reaches only the supervisor, which stops the roles in order
    os.dup2(standard_input, 0)
    signal.set_wakeup_fd(-1)
    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
            signal.signal(number, signal.SIG_DFL)


def _set_title(title: str) -> None:
    """What `ps` shows and `pkill -f` matches, which would be the supervisor's command line."""
    os.putenv("SPT_NOENV", "1")  # or it would overwrite what /proc shows of the variables
    from setproctitle import setproctitle

    setproctitle(title)
    os.unsetenv("SPT_NOENV")


def _become(role: str) -> NoReturn:
    if _CAN_STAY_FORKED:
        lifecycle.note_forked_by_supervisor()
        _set_title(f"matins {role}")
        raise BecomeRole(role)
    command = [sys.executable, "-P", "-m", "matins", role]
    os.execve(sys.executable, command, {**os.environ, lifecycle.SUPERVISED: "1"})
