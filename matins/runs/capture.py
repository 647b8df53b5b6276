"""Keeps the start and the end of a stream, however long it is."""

import threading
from collections.abc import Sequence

from matins.core.model.secrets import MASK

_ROOM_FOR_MARK = 64


class Capture:
    """Secrets are masked on the way in, so that neither a cut nor a live view can show part of one."""

    def __init__(self, limit: int, secrets: Sequence[str] = ()) -> None:
        self._limit, self._half = limit, (limit - _ROOM_FOR_MARK) // 2
        self._secrets = [secret.encode(errors="surrogateescape") for secret in secrets]
        self._lock = threading.Lock()
        self._head, self._tail = bytearray(), bytearray()
        self._unwritten = b""
        self._total = 0

    def write(self, data: bytes) -> None:
        with self._lock:
            data = self._unwritten + data
            for secret in self._secrets:
                data = data.replace(secret, MASK.encode())
            cut = len(data) - max((_overlap(data, secret) for secret in self._secrets), default=0)
            self._unwritten = data[cut:]
            self._keep(data[:cut])

    def since(self, offset: int) -> bytes:
        """The kept start of the stream, from `offset` on."""
        with self._lock:
            return bytes(self._head[offset:])

    def text(self) -> str:
        """All that was kept, at most the limit in UTF-8, with any cut marked."""
        with self._lock:
            head, tail = bytes(self._head), bytes(self._tail) + self._unwritten
            total = self._total + len(self._unwritten)
        if total == len(head) + len(tail):
            whole = (head + tail).decode(errors="replace")
            if len(whole.encode()) <= self._limit:
                return whole
            head = tail = head + tail  # bytes that are not text grew as they were replaced
        start = head.decode(errors="replace").encode()[: self._half].decode(errors="ignore")
        end = tail.decode(errors="replace").encode()[-self._half :].decode(errors="ignore")
        return f"{start}\n[… cut: {total:,} bytes in all …]\n{end}"

    def _keep(self, data: bytes) -> None:
        self._total += len(data)
        room = self._half - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: max(len(self._tail) - (self._limit - self._half), 0)]


def shortened(text: str, limit: int) -> str:
    """Its start and its end, if it has more bytes than the limit."""
    capture = Capture(limit)
    capture.write(text.encode(errors="replace"))
    return capture.text()


def _overlap(data: bytes, secret: bytes) -> int:
    """How many of `data`'s last bytes could be the start of `secret`."""
    start = data.find(secret[:1], max(len(data) - len(secret) + 1, 0))
    while start >= 0 and not secret.startswith(data[start:]):
        start = data.find(secret[:1], start + 1)
    return 0 if start < 0 else len(data) - start
