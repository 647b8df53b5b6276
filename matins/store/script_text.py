"""Puts a Lua script together from its file and the fragments that it includes."""

import json
import re
from functools import cache
from pathlib import Path

from matins.store.keys import Keys

_FOLDER = Path(__file__).with_name("lua")
_INCLUDE = re.compile(r"^( *)--@include (\w+)\n", re.MULTILINE)
_KEY = re.compile(r"\bK\.(\w+)")
_COMMENT = re.compile(r"^ *--.*\n", re.MULTILINE)
_WORD = re.compile(r"\w+")
FUNCTION = re.compile(r"^local function (\w+)\((?:.* end$|(?s:.*?)^end$)", re.MULTILINE)


@cache
def with_fragments(name: str) -> str:
    source = (_FOLDER / f"{name}.lua").read_text().replace("--@audited\n", "--@audited\n--@include audit\n")
    return _expanded(f"--@include prelude\n{source}", set())


def _expanded(source: str, included: set[str]) -> str:
    def fragment(match: re.Match[str]) -> str:
        indent, name = match.groups()
        if name in included:
            return ""
        scope = set(included) if indent else included  # what a block includes ends with the block
        scope.add(name)
        return _expanded((_FOLDER / "shared" / f"{name}.lua").read_text(), scope)

    return _INCLUDE.sub(fragment, source)


def for_redis(source: str, keys: Keys) -> str:
    return _KEY.sub(lambda key: json.dumps(getattr(keys, key[1])), _without_unused(source))


@cache
def _without_unused(source: str) -> str:
    """Redis makes every function of a script anew for each call, and fragments bring many that are never called."""
    source = _COMMENT.sub("", source)
    kept: list[str] = []
    words: set[str] = set()

    def keep(text: str) -> None:
        kept.append(text)
        words.update(_WORD.findall(text))

    end = len(source)
    for function in reversed(list(FUNCTION.finditer(source))):  # one can only be used by what follows it
        keep(source[function.end() : end])
        if function[1] in words:
            keep(function[0])
        end = function.start()
    return source[:end] + "".join(reversed(kept))
