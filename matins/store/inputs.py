"""A run's input in the store: an event's payload, or what the runs that it follows have handed on.

Mostly that is an Output's JSON. Where an Output does not have the very bytes that were printed, it is a tag and then
those bytes; or a tag and the file that holds them; or a tag and their number, if they were not kept.
"""

import zlib
from dataclasses import dataclass

from matins.core.model.base import Model
from matins.core.model.file import File
from matins.core.model.run import NotKept, Output
from matins.store.repository import decompress

_BYTES, _NOT_KEPT, _FILE = b"\0", b"\1", b"\2"


class Leader(Model):
    """The run that an input comes from."""

    run_id: str
    job_id: str
    job_name: str | None = None
    state: str
    error: str | None = None
    exit_code: int | None = None
    files: list[File] = []


@dataclass(frozen=True, slots=True)
class Input:
    content: bytes | File | NotKept
    leader: Leader | None = None


def encode_input(value: bytes | File | NotKept) -> bytes:
    if isinstance(value, File):
        return zlib.compress(_FILE + value.model_dump_json().encode())
    return zlib.compress(_BYTES + value if isinstance(value, bytes) else b"%b%d" % (_NOT_KEPT, value.size), 3)


def read_input(about: bytes, stored: bytes) -> Input:
    return Input(
        _content(decompress(stored)) if stored else b"", Leader.model_validate_json(about) if about else None
    )


def _content(value: bytes) -> bytes | File | NotKept:
    if value.startswith(_BYTES):
        return value[1:]
    if value.startswith(_NOT_KEPT):
        return NotKept(int(value[1:]))
    if value.startswith(_FILE):
        return File.model_validate_json(value[1:])
    return Output.model_validate_json(value).output.encode()
