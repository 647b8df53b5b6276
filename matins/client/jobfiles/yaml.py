"""YAML, without its surprises: `no` and `12:30` stay text, a repeated key is refused, and aliases cannot explode."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from matins.client.jobfiles.places import Lines, Place
from matins.core.errors import InputError
from matins.core.model.base import quoted
from matins.core.textfile import pasted

_DEEPEST = 50
_MOST_COPIED = 5_000_000  # values that aliases may stand for, in all
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}


def parse_yaml(text: str, path: Path) -> tuple[Any, Lines]:
    builder = _Builder(yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)), path)
    try:
        documents = [each for each in builder.documents() if each is not None]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        number = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
        before, line = ("", *text.split("\n"), "", "")[number : number + 2]
        usual = (
            "Indent with spaces, not tabs."
            if "\t" in line
            else "Put quotes around a value that starts with * or @, or holds ': '."
        )
        cause = getattr(error, "problem", None) or getattr(error, "reason", "")
        raise InputError(
            f"{path} is not valid YAML at line {number + 1}: {cause}. {pasted(line) or pasted(before) or usual}"
        ) from None
    if len(documents) > 1:
        raise InputError(f"{path} holds several YAML documents. Put all the jobs in one list, under jobs:")
    return next(iter(documents), None), builder.lines


class _Builder:
    def __init__(self, events: Iterator[Any], path: Path) -> None:
        self._events, self._path = events, path
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._made = self._copied = 0
        self.lines: Lines = {}

    def documents(self) -> Iterator[Any]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                yield self._value(next(self._events), ())

    def _value(self, event: Any, place: Place) -> Any:
        if len(place) <= 3:
            self.lines.setdefault(place, event.start_mark.line + 1)
        if len(place) > _DEEPEST or self._copied > _MOST_COPIED:
            raise self._error(event, "It nests too deeply, or its aliases repeat too much. Simplify it.")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(
                    event, f"*{event.anchor} names no earlier anchor. If it is text, put quotes around it."
                )
            value, size = self._anchors[event.anchor]
            self._made, self._copied = self._made + size, self._copied + size
            return value
        if (event.tag and not event.tag.startswith("tag:yaml.org,2002:")) or "python" in (event.tag or ""):
            raise self._error(
                event, f"The tag {quoted(event.tag)} means nothing here. If it is text, put quotes around it."
            )
        before, self._made = self._made, self._made + 1 + len(getattr(event, "value", "")) // 100
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event.value) if event.implicit[0] else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(each, (*place, index)) for index, each in enumerate(self._members())]
        else:
            value = self._table(place)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._made - before)
        return value

    def _table(self, place: Place) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key in self._members():
            if not isinstance(key, yaml.ScalarEvent):
                raise self._error(
                    key, "A key must be plain text. If a value holds { or [, put quotes around it."
                )
            if key.value in own:
                raise self._error(key, f"{quoted(key.value)} is given twice. Keep one.")
            if len(place) < 3:
                self.lines[(*place, key.value)] = key.start_mark.line + 1  # type: ignore[union-attr]
            own[key.value] = self._value(next(self._events), (*place, key.value))
            merged = own[key.value] if isinstance(own[key.value], list) else [own[key.value]]
            if key.value == "<<" and not all(isinstance(each, dict) for each in merged):
                raise self._error(key, "<< takes the alias of a mapping, as in <<: *defaults")
        shared = own.pop("<<", [])
        for each in shared if isinstance(shared, list) else [shared]:
            own = each | own
        return own

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _error(self, event: Any, message: str) -> InputError:
        return InputError(f"{self._path}:{event.start_mark.line + 1}: {message}")


def _scalar(text: str) -> Any:
    """A number is one only if it would be written back the same, so that `007` and `1.10` stay as typed."""
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,17})", text):
        return int(text)
    if re.fullmatch(r"-?[0-9]{1,15}\.[0-9]{1,15}", text) and repr(float(text)) == text:
        return float(text)
    return _WORDS.get(text.lower(), text)
