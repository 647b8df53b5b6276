"""A file's values, and the line that each is on."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from matins.client.jobfiles.places import Lines, Place
from matins.core.errors import InputError
from matins.core.model.base import quoted
from matins.core.textfile import parse_toml, pasted, read_text

MAX_FILE = 200_000_000


_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*:)?|[{}\[\],\n]|[^\s{}\[\],"]+')
_TOML_KEY = r"""(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')"""
_TOML_TOKEN = re.compile(
    rf"""^[ \t]*(?:(\[\[?)[ \t]*({_TOML_KEY}(?:[ \t]*\.[ \t]*{_TOML_KEY})*)[ \t]*\]|({_TOML_KEY})[ \t]*[=.])"""
    r"""|\"\"\"(?:[^\\]|\\.)*?\"\"\"|'''.*?'''|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|#[^\n]*""",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Document:
    path: Path
    values: Any
    lines: Callable[[], Lines]  # worked out only for an error

    def where(self, *place: str | int) -> str:
        """As `FILE:LINE`; for a key that is not there, the line of what should hold it."""
        lines = self.lines()
        line = next((lines[place[:size]] for size in range(len(place), 0, -1) if place[:size] in lines), 1)
        return f"{self.path}:{line}"


def read_document(path: Path) -> Document:
    text, kind = read_text(path, MAX_FILE), path.suffix.lower()
    if kind not in (".toml", ".json", ".yaml", ".yml"):
        toml = re.search(r"^\s*(\[\[?\s*jobs?\b|[\w-]+\s*=)", text, re.MULTILINE) and not re.search(
            r"^(jobs:|- )", text, re.MULTILINE
        )
        kind = ".toml" if toml else ".json" if text.lstrip()[:1] in ("{", "[") else ".yaml"
    if kind == ".toml":
        return Document(path, parse_toml(text, path), cache(lambda: _toml_lines(text)))
    if kind == ".json":
        return Document(path, parse_json(text, path, unique=True), cache(lambda: _json_lines(text, path)))
    from matins.client.jobfiles.yaml import parse_yaml

    values, lines = parse_yaml(text, path)
    return Document(path, values, lambda: lines)


def parse_json(text: str, path: Path, *, unique: bool = False) -> Any:
    """Raw control characters are let through, as other tools write them. With `unique`, a repeated key is not."""

    def table(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            _json_lines(text, path)  # which finds it, and refuses it with its line
        return found

    try:
        return json.loads(text, strict=False, object_pairs_hook=table if unique else None)
    except json.JSONDecodeError as error:
        line = text.split("\n", error.lineno)[error.lineno - 1]
        cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        fix = pasted(line) or (
            "It may have been cut short." if cut else "JSON has no comments, and no comma before a } or ]."
        )
        raise InputError(f"{path} is not valid JSON at line {error.lineno}: {error.msg}. {fix}") from None
    except (ValueError, RecursionError):
        raise InputError(
            f"{path} holds a number too long, or nesting too deep, for any job. Remove it."
        ) from None


def _json_lines(text: str, path: Path) -> Lines:
    lines: Lines = {}
    place: list[str | int] = []
    line = 1
    for token in _JSON_TOKEN.finditer(text):
        if token[2] and place:
            place[-1] = json.loads(token[1], strict=False)
            if tuple(place) in lines:
                raise InputError(f"{path}:{line}: {quoted(place[-1])} is given twice. Keep one.")
        elif token[0] == "," and place and isinstance(place[-1], int):
            place[-1] += 1
        if token[0] in "}]":
            del place[-1:]
        elif token[0] not in ",\n":
            lines.setdefault(tuple(place), line)
            place += {"{": [""], "[": [0]}.get(token[0], [])  # type: ignore[arg-type]
        line += token[0].count("\n")
    return lines


def _toml_lines(text: str) -> Lines:
    """Headers and keys. What is inside an inline table or array has the line of its key."""
    lines: Lines = {}
    counts: dict[Place, int] = {}
    table: Place = ()
    line, position = 1, 0
    for token in _TOML_TOKEN.finditer(text):
        line, position = line + text.count("\n", position, token.start()), token.start()
        if token[2]:
            table, names = (), [name.strip("\"'") for name in re.findall(_TOML_KEY, token[2])]
            for number, name in enumerate(names, 1):
                table += (name,)
                if token[1] == "[[" and number == len(names):
                    counts[table] = counts.get(table, -1) + 1
                lines.setdefault(table, line)
                table += (counts[table],) if table in counts else ()
            lines.setdefault(table, line)
        elif token[3]:
            lines.setdefault((*table, token[3].strip("\"'")), line)
    return lines
