"""How a run's code reaches its journal: over a socket from a child process, or directly from inside the worker."""

import json
import os
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from matins.core.errors import InputError
from matins.core.logs import log
from matins.core.model.question import Asking
from matins.core.steps import channel
from matins.core.steps.link import Paused, ReadAhead
from matins.runs.asking import unanswered
from matins.runs.attempt import Attempt, StoppedError
from matins.runs.journal import Pause
from matins.runs.step_matching import Call

_PATIENCE = 30.0  # seconds for a stranger to name its run, and for a paused process to be killed


def answer(attempt: Attempt, fields: list[bytes]) -> tuple[bytes, ...]:
    """See `core/steps/channel.py`. Raises Paused if the caller must not go on."""
    journal, what = attempt.journal, fields[0]
    if journal.closed and not (journal.pause or attempt.stop_reason):
        return (b"over",)
    try:
        if what == b"begin":
            kind, name, parent, arguments, caller, flags = map(bytes.decode, fields[1:])
            switches = (each in flags for each in ("unordered", "once", "heading"))
            begun = journal.begin(Call(kind, name, parent, arguments, caller, *switches))
            return begun.verdict.encode(), begun.key.encode(), begun.value
        if what == b"end":
            key, state, value, said = fields[1:]
            if state == b"ok":
                attempt.files.keep_for_step()
                journal.end(key.decode(), value, shown=said.decode() or None)
            else:
                journal.end(key.decode(), value, said.decode())
        elif what == b"sleep":
            spelled, parent, caller, flags = map(bytes.decode, fields[1:])
            journal.sleep(spelled, Call("sleep", "sleep", parent, spelled, caller, "unordered" in flags))
        elif what == b"ask":
            return b"ok", _ask(attempt, *map(bytes.decode, fields[1:])).encode()
        elif what == b"fail":
            journal.fail(fields[1].decode())
        elif what == b"ahead":
            ahead = journal.read_ahead(fields[1].decode())
            return b"ok", b"\n".join(
                f"{step.group} {step.arguments} ".encode() + value for step, value in ahead
            )
        elif what == b"used":
            journal.give_back(fields[1].decode(), int(fields[2]))
        elif what == b"again":
            journal.again(*map(bytes.decode, fields[1:]))
        elif what == b"leave":
            journal.leave(fields[1].decode())
        else:
            raise InputError("The job's Matins is newer than its worker's. Upgrade the worker.")
    except InputError as error:
        return b"refused", channel.as_bytes(attempt.masker.everything(str(error)))
    except StoppedError:
        raise Paused from None
    return (b"ok",)


def _ask(attempt: Attempt, question: str, parent: str, caller: str, flags: str) -> str:
    try:
        asking = Asking.checked(*json.loads(question))
        given = attempt.asker.ask(asking, parent, caller, unordered="unordered" in flags)
    except InputError as error:
        attempt.journal.fail(str(error))
    if given.text is None:
        attempt.journal.fail(unanswered(asking, given))
    return given.text


class DirectLink:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self.pid, self.ahead = os.getpid(), ReadAhead()
        self.main_thread: int | None = threading.get_ident()

    def request(self, *fields: bytes) -> list[bytes]:
        return list(answer(self._attempt, list(fields)))


class JournalServer:
    """One socket for the whole worker. Each attempt has a secret, which serves only while its process runs."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._name = ""
        self._attempts: dict[bytes, Attempt] = {}

    @contextmanager
    def serving(self, attempt: Attempt) -> Iterator[dict[str, str]]:
        """Gives the variable by which a process finds the journal."""
        with self._lock:
            self._name = self._name or self._listen()
        secret = os.urandom(16).hex()
        self._attempts[secret.encode()] = attempt
        try:
            yield {channel.ADDRESS: f"{secret} {self._name}"}
        finally:
            del self._attempts[secret.encode()]

    def _listen(self) -> str:
        listener = socket.socket(socket.AF_UNIX)
        if sys.platform == "linux":  # a name that is no file, and so goes with the worker
            name = f"@matins-{os.urandom(8).hex()}"
        else:
            name = str(Path(tempfile.mkdtemp(prefix="matins-")) / "journal")
        listener.bind(name.replace("@", "\0", 1) if name.startswith("@") else name)
        listener.listen(socket.SOMAXCONN)
        threading.Thread(target=self._accept, args=(listener,), name="journals", daemon=True).start()
        return name

    def _accept(self, listener: socket.socket) -> None:
        while True:
            try:
                peer = listener.accept()[0]
                threading.Thread(target=self._serve, args=(peer,), name="journal", daemon=True).start()
            except (OSError, RuntimeError) as error:  # out of files or threads
                log.warning("a run's process could not be served", cause=str(error))
                threading.Event().wait(1)

    def _serve(self, peer: socket.socket) -> None:
        with peer, peer.makefile("rb") as stream, suppress(OSError, ValueError):
            peer.settimeout(_PATIENCE)
            attempt = self._attempts.get(b"".join(channel.read(stream, 100)[1:]))
            peer.sendall(channel.encode(b"ok" if attempt else b"over"))
            if attempt is None:
                return
            peer.settimeout(None)
            begun: set[bytes] = set()
            try:
                while fields := channel.read(stream):
                    reply = _answer_or_fail(attempt, fields)
                    if reply[0] == b"run":
                        begun.add(reply[1])
                    peer.sendall(channel.encode(*reply))
            except Paused:
                attempt.stop("paused" if attempt.journal.pause else attempt.stop_reason or "taken back")
                peer.settimeout(_PATIENCE)
                stream.read()
            finally:
                for key in begun:  # its process may have been killed in the middle of one
                    attempt.journal.leave(key.decode())


def _answer_or_fail(attempt: Attempt, fields: list[bytes]) -> tuple[bytes, ...]:
    try:
        return answer(attempt, fields)
    except Exception as error:
        attempt.journal.pause = Pause(
            failure=f"Its step could not be recorded: {type(error).__name__}: {error}"
        )
        raise Paused from None


journal_server = JournalServer()
