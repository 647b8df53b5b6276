"""How things look. Users' text is always passed to rich as `Text`, so it is never read as markup."""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cache
from itertools import chain, repeat
from typing import TYPE_CHECKING

from pydantic import BaseModel

from matins.core.model.causes import cause_in
from matins.core.model.secrets import mask_text
from matins.core.model.time import instant, relative_to

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

Cell = str | tuple[str, str] | None  # text, or text and its style

_STYLES = {
    "green": "ok delivered scheduled answered",
    "red": "error timeout lost dead",
    "yellow": "retrying missed paused open expired",
    "cyan": "running waiting sending",
    "dim": "skipped cancelled completed withdrawn",
}
_STYLE_OF = {state: style for style, states in _STYLES.items() for state in states.split()}
_PIPE_WIDTH = 100_000
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@cache
def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    # In a pipe nothing is wrapped or cut, so that grep sees whole rows.
    terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, highlight=False, width=None if terminal else _PIPE_WIDTH)


def _is_plain(stderr: bool = False) -> bool:
    """A pipe gets no colours and no wrapping, so it needs nothing of rich, which is slow to load and to print."""
    forced = os.environ.get("FORCE_COLOR") or os.environ.get("TTY_COMPATIBLE")
    return not (forced or (sys.stderr if stderr else sys.stdout).isatty())


def _styled(cell: Cell) -> tuple[str, str]:
    content, style = cell if isinstance(cell, tuple) else (cell or "", "")
    return _CONTROL.sub("�", content), style


def _text(cells: Iterable[Cell]) -> "Text":
    from rich.text import Text

    return Text.assemble(*map(_styled, cells))


def say(*cells: Cell, stderr: bool = False) -> None:
    say_lines([[each for cell in cells for each in (" ", cell)][1:]], stderr=stderr)


def say_lines(lines: Iterable[Sequence[Cell]], *, stderr: bool = False, wrap: bool = True) -> None:
    """A line's cells are joined as they are."""
    if _is_plain(stderr):
        plain = "".join("".join([_styled(cell)[0] for cell in line]) + "\n" for line in lines)
        print(plain.expandtabs(), end="", file=sys.stderr if stderr else sys.stdout, flush=True)
    elif texts := list(map(_text, lines)):
        console(stderr).print(
            _text(["\n"]).join(texts), overflow="fold" if wrap else None, soft_wrap=not wrap
        )


def tell(*cells: Cell) -> None:
    """A message, as opposed to a result."""
    say(*cells, stderr=True)


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        tell(("Note:", "yellow"), message)


def complain(message: str) -> None:
    tell(("Error:", "bold red"), mask_text(message))


def print_json(value: BaseModel | Sequence[BaseModel | dict[str, object]] | dict[str, object]) -> None:
    plain: object = value
    if isinstance(value, BaseModel):
        plain = value.model_dump(mode="json")
    elif isinstance(value, Sequence):
        plain = [each if isinstance(each, dict) else each.model_dump(mode="json") for each in value]
    print(json.dumps(plain, indent=2 if sys.stdout.isatty() else None))


def print_table(
    headings: Sequence[str],
    rows: Sequence[Sequence[Cell]],
    flexible: Iterable[str] = (),
    details: Sequence[Sequence[Cell]] = (),
) -> None:
    """Empty columns are left out. On a narrow terminal the `flexible` ones are cut, and never the rest.

    `details` has the lines to print under each row.
    """
    cells = [
        [(" ".join(content.split()), style) for content, style in map(_styled, row)]
        for row in [[(each, "bold") for each in headings], *rows]
    ]
    used = [index for index in range(len(headings)) if any(row[index][0] for row in cells[1:])]
    widths = {index: max(_width(row[index][0]) for row in cells) for index in used}
    cuttable = [index for index in used if headings[index] in flexible]
    room = _PIPE_WIDTH if _is_plain() else console().width
    for _ in range(sum(widths.values()) + 2 * (len(used) - 1) - room):
        widest = max(cuttable, key=widths.__getitem__, default=None)
        if widest is None or widths[widest] <= 8:
            break
        widths[widest] -= 1
    # Laid out by hand: rich's Table takes seconds over a few thousand rows.
    lines: list[list[Cell]] = []
    for row, below in zip(cells, chain([()], details, repeat(())), strict=False):
        line: list[Cell] = []
        gap = 0
        for index in used:
            content = _cut(row[index][0], widths[index], keep_end=headings[index] == "TARGET")
            if content:
                line, gap = [*line, " " * gap, (content, row[index][1])], 0
            gap += widths[index] - _width(content) + 2
        lines.append(line)
        for cell in below:
            pieces = _text([cell]).wrap(console(), room - 2)
            lines += [["  ", (piece.plain, _styled(cell)[1])] for piece in pieces]
    say_lines(lines, wrap=False)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _cut(text: str, width: int, keep_end: bool) -> str:
    if keep_end and len(text) > width:  # two URLs are most likely to differ at their ends
        text = f"{text[: width // 3]}…{text[width // 3 + 1 - width :]}"
    if _width(text) <= width:
        return text
    from rich.cells import set_cell_size

    return set_cell_size(text, width - 1) + "…"


def print_fields(fields: Iterable[tuple[str, Cell]]) -> None:
    shown = [(label, cell) for label, cell in fields if cell]
    width = max(len(label) for label, _ in shown) + 1
    for label, cell in shown:
        content, style = cell if isinstance(cell, tuple) else (cell, "")
        say((label.ljust(width), "dim"), (content.replace("\n", "\n" + " " * (width + 1)), style))


def state(name: str | None, suffix: str = "") -> Cell:
    return (name + suffix, _STYLE_OF.get(name, "")) if name else None


def relative(when: datetime | None) -> str | None:
    return relative_to(instant(datetime.now(UTC)), when) if when else None


def absolute(when: datetime) -> str:
    return f"{when:%a %Y-%m-%d %H:%M:%S %Z}  ({relative(when)})"


def brief(error: str) -> str:
    """How it ended, and why."""
    first, *rest = error.strip().splitlines() or [""]
    return f"{first} {cause_in(rest)}" if rest else first


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
