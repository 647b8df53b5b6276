"""A run's input in the store: an event's payload, or the output of the run that it follows.

Mostly that is an Output's JSON. Where an Output does not have the very bytes that were printed, it is a tag and then
those bytes, or a tag and their number if they were not kept.
"""

import zlib

from matins.core.model.run import NotKept, Output
from matins.store.repository import decompress

_BYTES, _NOT_KEPT = b"\0", b"\1"


def encode_input(value: bytes | NotKept) -> bytes:
    tagged = _BYTES + value if isinstance(value, bytes) else b"%b%d" % (_NOT_KEPT, value.size)
    return zlib.compress(tagged, 3)


def read_input(stored: bytes) -> bytes | NotKept:
    if not stored:
        return b""
    value = decompress(stored)
    if value.startswith(_BYTES):
        return value[1:]
    if value.startswith(_NOT_KEPT):
        return NotKept(int(value[1:]))
    return Output.model_validate_json(value).output.encode()
