"""Puts a Lua script together from its file and the fragments that it includes."""

import json
import re
from functools import cache
from pathlib import Path

from matins.store.keys import Keys

_FOLDER = Path(__file__).with_name("lua")
_INCLUDE = re.compile(r"^ *--@include (\w+)\n", re.MULTILINE)
_KEY = re.compile(r"\bK\.(\w+)")
_COMMENT = re.compile(r"^ *--.*\n", re.MULTILINE)
FUNCTION = re.compile(r"^local function (\w+)\((?:.* end$|(?s:.*?)^end$)", re.MULTILINE)


@cache
def with_fragments(name: str) -> str:
    included: set[str] = set()

    def fragment(match: re.Match[str]) -> str:
        if match[1] in included:
            return ""
        included.add(match[1])
        return _INCLUDE.sub(fragment, (_FOLDER / "shared" / f"{match[1]}.lua").read_text())

    source = (_FOLDER / f"{name}.lua").read_text().replace("--@audited\n", "--@audited\n--@include audit\n")
    return _INCLUDE.sub(fragment, f"--@include prelude\n{source}")


def for_redis(source: str, keys: Keys) -> str:
    return _KEY.sub(lambda key: json.dumps(getattr(keys, key[1])), _without_unused(source))


@cache
def _without_unused(source: str) -> str:
    """Redis makes every function of a script anew for each call, and fragments bring many that are never called."""
    source = _COMMENT.sub("", source)
    for function in reversed(list(FUNCTION.finditer(source))):  # one can only be used by what follows it
        after = source[function.end() :]
        if not re.search(rf"\b{function[1]}\b", after):
            source = source[: function.start()] + after
    return source
