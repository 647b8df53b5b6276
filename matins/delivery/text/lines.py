"""A message as a flat list of styled lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

ENVELOPE = -1  # the block that the envelope is

# `verbatim` is a script's output, and `row` is a table's.
Kind = Literal["text", "heading", "rule", "code", "row", "verbatim"]


@dataclass(frozen=True, slots=True)
class Span:
    text: str
    bold: bool = False
    italic: bool = False
    strike: bool = False
    code: bool = False
    link: str = ""


@dataclass(frozen=True, slots=True)
class Line:
    spans: tuple[Span, ...]
    kind: Kind = "text"
    block: int = 0  # a blank line goes between blocks, and a split falls there if it can
    quoted: bool = False
    depth: int = 0  # how many lists it is in
    marker: str = ""  # "•" or "3." on an item's first line
    level: int = 0  # a heading's; 1 for a table's header
    language: str = ""
    cells: tuple[tuple[Span, ...], ...] = ()  # a row's; its `spans` hold the same, aligned in columns

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


def groups(lines: Sequence[Line]) -> Iterator[tuple[str, list[Line]]]:
    """Lines that are rendered together, each group with the line breaks that go before it."""
    previous: int | None = None
    for (block, *_), group in groupby(
        lines, lambda line: (line.block, line.kind, line.quoted, line.language)
    ):
        yield "" if previous is None else "\n" if block == previous else "\n\n", list(group)
        previous = block


def bullet(line: Line, dot: str = "•", indent: str = "   ") -> str:
    """What goes before a line of a list."""
    marker = f"{line.marker.replace('•', dot)} " if line.marker else indent
    return indent * (line.depth - 1) + marker if line.depth else ""
