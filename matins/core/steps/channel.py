"""How a run's processes talk to their worker. A message is a line of lengths, and then that many bytes for each field.

    hello SECRET                                    ok | over
    begin KIND NAME PARENT ARGUMENTS CALLER FLAGS   run | ok | error | unknown, each with KEY and VALUE
    end KEY STATE VALUE SHOWN                       ok
    again KEY CALLER SHOWN, leave KEY               ok
    ahead KEY                                       ok, with a line of GROUP ARGUMENTS VALUE for each step that followed
    used KEY COUNT                                  ok; the rest of those are given back
    sleep SPAN PARENT CALLER FLAGS                  ok, once the time is over
    ask QUESTION PARENT CALLER FLAGS                ok, with the answer; QUESTION is JSON
    fail CAUSE                                      never answered

SHOWN is a failure's cause, or what to show in place of the value.
Any request may be answered `refused WHY`. One that pauses the run is not answered: its process is killed.
"""

import io
import os
import socket

ADDRESS = "MATINS_JOURNAL"  # a secret and a socket's name
STEP_KEY = "MATINS_STEP_KEY"
MAX_VALUE = 16 << 20
TOO_LARGE = f"is larger than the limit of {MAX_VALUE >> 20} MiB. Write it to a file, and keep only the path."
_LONGEST_RETRY_WAIT = 60.0


class WorkerGoneError(OSError):
    def __init__(self) -> None:
        super().__init__("The worker of this run is gone, so no step can be recorded.")


def encode(*fields: bytes) -> bytes:
    return b"".join([b" ".join([b"%d" % len(field) for field in fields]), b"\n", *fields])


def read(stream: io.BufferedIOBase, most: int = 2 * MAX_VALUE) -> list[bytes]:
    """Empty if the other side has gone."""
    sizes = list(map(int, stream.readline(200).split()))
    if not 0 <= min(sizes, default=-1) <= sum(sizes) <= most:
        return []
    fields = list(map(stream.read, sizes))
    return fields if sum(map(len, fields)) == sum(sizes) else []


def as_bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def pause_before_retry(first_wait: float, failures: int) -> float:
    return float(min(first_wait * 2 ** min(failures - 1, 20), max(first_wait, _LONGEST_RETRY_WAIT)))


class Connection:
    def __init__(self, address: str) -> None:
        secret, _, name = address.partition(" ")
        self._socket = socket.socket(socket.AF_UNIX)
        try:
            self._socket.connect(name.replace("@", "\0", 1) if name.startswith("@") else name)
        except OSError:
            self._socket.close()
            raise WorkerGoneError from None
        self._stream = self._socket.makefile("rb")
        # If so, the run has left this process behind.
        self.is_over = self.request(b"hello", secret.encode()) != [b"ok"]

    def request(self, *fields: bytes) -> list[bytes]:
        try:
            self._socket.sendall(encode(*fields))
            answer = read(self._stream)
        except OSError:
            answer = []
        if not answer:
            stop_here()
        return answer


def stop_here() -> None:
    """With no worker to end the run, its code would go on as if a step or a sleep were over."""
    os.killpg(0, 9)
