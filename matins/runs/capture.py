"""Keeps the start and the end of a stream, however long it is."""

import tempfile
import threading
from collections.abc import Sequence
from hashlib import sha256
from typing import IO

from matins.core.model.excerpt import Excerpt, head_size
from matins.core.model.run import MAX_WHOLE, NotKept
from matins.core.model.secrets import MASK


class Capture:
    """Secrets are masked on the way in, so that neither a cut nor a live view can show part of one."""

    def __init__(
        self,
        limit: int,
        secrets: Sequence[str] = (),
        *,
        keep_whole: bool = False,
        spill: int = 0,
        hashed: bool = False,
    ) -> None:
        """With `spill`, a stream that is too long to keep whole in memory goes to a file, up to so many bytes."""
        self.hash = sha256() if hashed else None  # before masking: a secret's change is a change
        self._most_spilled = spill
        self._spilled: IO[bytes] | None = None
        self._limit, self._half = limit, head_size(limit)
        self._secrets = [secret.encode(errors="surrogateescape") for secret in secrets]
        self._lock = threading.Lock()
        self._head, self._tail = bytearray(), bytearray()
        self._whole = bytearray() if keep_whole else None
        self._unwritten = b""
        self._total = 0

    def write(self, data: bytes) -> None:
        with self._lock:
            if self.hash:
                self.hash.update(data)
            data = self._unwritten + data
            for secret in self._secrets:
                data = data.replace(secret, MASK.encode())
            cut = len(data) - max((_overlap(data, secret) for secret in self._secrets), default=0)
            self._unwritten = data[cut:]
            self._keep(data[:cut])

    def since(self, offset: int) -> list[tuple[int, bytes]]:
        """What is kept from `offset` on: up to two pieces, each with its own offset in the stream."""
        with self._lock:
            kept = ((0, self._head), (self._total - len(self._tail), self._tail))
            pieces = [(max(offset, at), bytes(data[max(offset - at, 0) :])) for at, data in kept]
        return [piece for piece in pieces if piece[1]]

    def text(self) -> str:
        """All that was kept, at most the limit in UTF-8, with any cut marked."""
        with self._lock:
            tail, total = bytes(self._tail) + self._unwritten, self._total + len(self._unwritten)
            return Excerpt(bytes(self._head), tail, total).text(self._limit)

    def whole(self) -> bytes | NotKept:
        """Every byte. Beyond the limit that takes `keep_whole`, which goes as far as MAX_WHOLE."""
        with self._lock:
            kept = self._head + self._tail if self._whole is None else self._whole
            if len(kept) < self._total:
                return NotKept(self._total + len(self._unwritten))
            return bytes(kept) + self._unwritten

    def take_spilled(self) -> IO[bytes] | None:
        """Every byte, for the caller to close."""
        with self._lock:
            file, self._spilled = self._spilled, None
            if file:
                file.write(self._unwritten)
            return file

    def _spill(self, data: bytes) -> None:
        if self._whole is not None and self._total <= self._most_spilled:
            self._spilled, data = tempfile.TemporaryFile(), bytes(self._whole) + data  # noqa: SIM115
        if self._spilled and self._total > self._most_spilled:
            self._spilled.close()
            self._spilled = None
        if self._spilled:
            self._spilled.write(data)

    def _keep(self, data: bytes) -> None:
        self._total += len(data)
        if self._whole is not None and self._total <= MAX_WHOLE:
            self._whole += data
        else:
            self._spill(data)
            self._whole = None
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
