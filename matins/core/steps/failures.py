"""A step's exception, kept so that a replay takes the same `except` as the first attempt did."""

import json
import sys
from functools import reduce
from typing import Any

_BYTES = "matins.bytes"
_MOST = 1 << 20


def described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")[:2000]


def kept(error: Exception) -> bytes:
    """Empty if it holds what JSON cannot, such as a response: the code that catches it may need that."""
    attributes = {name: getattr(error, name) for name in ("errno", "strerror") if isinstance(error, OSError)}
    whole = [type(error).__module__, type(error).__qualname__, error.args, vars(error) | attributes]
    try:
        encoded = json.dumps(whole, default=_from_bytes).encode()
    except (TypeError, ValueError, RecursionError):
        return b""
    return encoded if len(encoded) <= _MOST else b""


def restored(encoded: bytes) -> Exception | None:
    """None if its class is not loaded, or cannot be made without its constructor. Nothing is imported."""
    try:
        module, name, arguments, plain = json.loads(encoded, object_hook=_to_bytes)
        kind = reduce(getattr, name.split("."), sys.modules[module])
        if not (isinstance(kind, type) and issubclass(kind, Exception)):
            return None
        error = kind.__new__(kind)
        error.args = tuple(arguments)
        for attribute, value in plain.items():
            if value is not None or not hasattr(error, attribute):
                setattr(error, attribute, value)
    except (KeyError, AttributeError, TypeError, ValueError):
        return None
    return error


def _from_bytes(value: object) -> dict[str, str]:
    if not isinstance(value, bytes):
        raise TypeError
    return {_BYTES: value.hex()}


def _to_bytes(value: dict[str, Any]) -> Any:
    return bytes.fromhex(value[_BYTES]) if value.keys() == {_BYTES} else value
