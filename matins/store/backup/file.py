"""The file: gzipped JSON lines. A header, then pieces of keys, then a trailer that proves it whole."""

import gzip
import json
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from matins.errors import InputError
from matins.store.keys import FORMAT

_LONGEST_LINE = 256 << 20


class Piece(NamedTuple):
    """A key, or part of a large one. Bytes are carried as Latin-1 text, which loses none."""

    key: str  # without the namespace
    kind: str  # string, hash, list, set or zset
    items: list[str]  # a hash's and a zset's alternate: field and value, or member and score


def write(path: Path, pieces: Iterable[Piece], format: int) -> None:
    """Only its owner can read it. It replaces `path` whole and synced, or not at all."""
    try:
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as draft:
            try:
                with gzip.GzipFile(fileobj=draft, mode="wb", compresslevel=3, filename="") as packed:
                    packed.writelines(_lines(pieces, format))
                draft.flush()
                os.fsync(draft.fileno())
                Path(draft.name).replace(path)
            finally:
                Path(draft.name).unlink(missing_ok=True)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Name a file in a folder of yours."
        ) from None


def _lines(pieces: Iterable[Piece], format: int) -> Iterator[bytes]:
    digest = sha256(header := json.dumps({"matins": "backup", "format": format}).encode() + b"\n")
    yield header
    for piece in pieces:
        digest.update(line := json.dumps(piece).encode() + b"\n")
        yield line
    yield json.dumps({"sha256": digest.hexdigest()}).encode() + b"\n"


def verify(path: Path) -> int:
    """Read it to its end, and return its format."""
    format, pieces = read(path)
    for _ in pieces:
        pass
    return format


def read(path: Path) -> tuple[int, Iterator[Piece]]:
    values = _values(path)
    header = next(values)
    if not (
        isinstance(header, dict) and header.get("matins") == "backup" and type(header.get("format")) is int
    ):
        raise _damaged(path, "it does not start as a backup does")
    if header["format"] > FORMAT:
        raise InputError(
            f"{path} has format {header['format']}, and this Matins reads up to {FORMAT}. Upgrade Matins."
        )
    return header["format"], (Piece(*value) for value in values)


def _values(path: Path) -> Iterator[Any]:
    digest = sha256()
    try:
        with gzip.open(path) as file:
            for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b"")):
                value = json.loads(line)
                if number and isinstance(value, dict):
                    if value.get("sha256") != digest.hexdigest() or file.read(1):
                        raise _damaged(path, "its checksum is wrong")
                    return
                if number and not (isinstance(value, list) and len(value) == len(Piece._fields)):
                    raise _damaged(path, f"line {number + 1} is not a key")
                digest.update(line)
                yield value
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError):
        raise _damaged(path, "it cannot be unpacked") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    raise _damaged(path, "it stops short")


def _damaged(path: Path, why: str) -> InputError:
    return InputError(
        f"{path} is damaged or is no backup: {why}. Nothing was changed. Restore an earlier backup."
    )
