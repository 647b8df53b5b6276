"""The file: gzipped JSON lines. A header, then pieces of keys, then a trailer that proves it whole."""

import gzip
import json
import math
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import IO, Any, NamedTuple

from matins.core.errors import InputError
from matins.store.keys import FORMAT

_LONGEST_LINE = 256 << 20


class Piece(NamedTuple):
    """A key, or part of a large one. Bytes are carried as Latin-1 text, which loses none."""

    key: str  # without the namespace
    kind: str  # string, hash, list, set or zset
    items: list[str]  # a hash's and a zset's alternate: field and value, or member and score


def write(path: Path, pieces: Iterable[Piece], format: int) -> None:
    """Only its owner can read it. It replaces `path` whole and synced, or not at all."""
    path = Path(os.path.realpath(path))
    try:
        if path.exists() and not (path.is_file() and _is_backup_or_empty(path)):
            raise InputError(f"{path} exists and is not a backup, so it is left alone. Name another file.")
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


def _is_backup_or_empty(path: Path) -> bool:
    try:
        with gzip.open(path) as file:
            return file.read(19) in (b"", b'{"matins": "backup"')
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return False


def _lines(pieces: Iterable[Piece], format: int) -> Iterator[bytes]:
    digest = sha256(header := json.dumps({"matins": "backup", "format": format}).encode() + b"\n")
    yield header
    for piece in pieces:
        digest.update(line := json.dumps(piece).encode() + b"\n")
        yield line
    yield json.dumps({"sha256": digest.hexdigest()}).encode() + b"\n"


@contextmanager
def opened(path: Path) -> Iterator["Backup"]:
    """A private copy, so that what is loaded is what was checked, even from a pipe."""
    with tempfile.TemporaryFile() as copy:
        try:
            with path.open("rb") as source:
                shutil.copyfileobj(source, copy)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
        yield Backup(path, copy)


class Backup:
    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self._path, self._file = path, file

    def read(self) -> tuple[int, Iterator[Piece]]:
        """Its format and its pieces. Damage may show only once the last has been taken."""
        values = self._values()
        header = next(values)
        if not (
            isinstance(header, dict)
            and header.get("matins") == "backup"
            and type(header.get("format")) is int
        ):
            raise self._damaged("it does not start as a backup does")
        if header["format"] < 1:
            raise self._damaged(f"Matins has never written format {header['format']}")
        if header["format"] > FORMAT:
            raise InputError(
                f"{self._path} has format {header['format']}, and this Matins reads up to {FORMAT}. Upgrade Matins."
            )
        return header["format"], (Piece(*value) for value in values)

    def _values(self) -> Iterator[Any]:
        digest = sha256()
        self._file.seek(0)
        try:
            with gzip.GzipFile(fileobj=self._file, mode="rb") as file:
                for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b"")):
                    value = json.loads(line)
                    if number and isinstance(value, dict):
                        if value.get("sha256") != digest.hexdigest() or file.read(1):
                            raise self._damaged("its checksum is wrong")
                        return
                    if number and not _loadable(value):
                        raise self._damaged(f"line {number + 1} is not a key")
                    digest.update(line)
                    yield value
        except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, RecursionError):
            raise self._damaged("it cannot be unpacked") from None
        raise self._damaged("it stops short")

    def _damaged(self, why: str) -> InputError:
        return InputError(
            f"{self._path} is damaged or is no backup: {why}. Nothing was changed. Give another backup."
        )


def _loadable(value: Any) -> bool:
    try:
        key, kind, items = value
        "".join([key, *items]).encode("latin-1")
        scores = [float(each) for each in items[1::2]] if kind == "zset" else []
        pairs = len(items) % 2 == 0 and not any(map(math.isnan, scores))
        shaped = {"string": len(items) == 1, "list": True, "set": True, "hash": pairs, "zset": pairs}[kind]
    except (TypeError, ValueError, KeyError):
        return False
    return isinstance(items, list) and bool(items) and shaped
