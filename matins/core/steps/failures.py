"""A step's exception, kept so that a replay takes the same `except` as the first attempt did."""

import json
import sys
from functools import reduce

from matins.core.errors import MatinsError


def described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")[:2000]


def kept(error: Exception) -> bytes:
    plain = {name: value for name, value in vars(error).items() if _is_plain(value)}
    plain |= {name: getattr(error, name) for name in ("errno", "strerror") if isinstance(error, OSError)}
    arguments = [each if _is_plain(each) else str(each)[:2000] for each in error.args]
    kinds = [f"{kind.__module__}:{kind.__qualname__}" for kind in type(error).__mro__]
    return json.dumps([kinds, arguments, plain]).encode()


def restored(encoded: bytes) -> Exception:
    """Of its own class, or the nearest one that is loaded. Nothing is imported, and no constructor runs."""
    kinds, arguments, plain = json.loads(encoded)
    for spelled in kinds:
        module, _, name = spelled.partition(":")
        try:
            kind = reduce(getattr, name.split("."), sys.modules[module])
            if isinstance(kind, type) and issubclass(kind, Exception):
                error = kind.__new__(kind)
                error.args = tuple(arguments)
                for attribute, value in plain.items():
                    if value is not None or not hasattr(error, attribute):
                        setattr(error, attribute, value)
                return error
        except (KeyError, AttributeError, TypeError):
            continue
    return MatinsError(str(arguments))


def _is_plain(value: object) -> bool:
    try:
        return len(json.dumps(value)) < 10_000
    except (TypeError, ValueError, RecursionError):
        return False
