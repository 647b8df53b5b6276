"""How things look. Users' text is always passed to rich as `Text`, so it is never read as markup."""

import json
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
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@cache
def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    # In a pipe nothing is wrapped or cut, so that grep sees whole rows.
    terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, highlight=False, width=None if terminal else 100_000)


def _text(cell: Cell) -> "Text":
    from rich.text import Text

    content, style = cell if isinstance(cell, tuple) else (cell or "", "")
    return Text(_CONTROL.sub("�", content), style=style)


def say(*cells: Cell, stderr: bool = False) -> None:
    console(stderr).print(*map(_text, cells), overflow="fold")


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
    from rich.cells import cell_len

    texts = [[_text(cell) for cell in row] for row in [[(each, "bold") for each in headings], *rows]]
    for row in texts:
        for text in row:
            text.plain = " ".join(text.plain.split())
    used = [index for index in range(len(headings)) if any(row[index].plain for row in texts[1:])]
    widths = {index: max(cell_len(row[index].plain) for row in texts) for index in used}
    cuttable = [index for index in used if headings[index] in flexible]
    for _ in range(sum(widths.values()) + 2 * (len(used) - 1) - console().width):
        widest = max(cuttable, key=widths.__getitem__, default=None)
        if widest is None or widths[widest] <= 8:
            break
        widths[widest] -= 1
    # Laid out by hand: rich's Table takes seconds over a few thousand rows.
    lines = []
    for row, below in zip(texts, chain([()], details, repeat(())), strict=False):
        for index in used:
            _fit(row[index], widths[index], keep_end=headings[index] == "TARGET")
        lines.append(line := _text("  ").join(row[index] for index in used))
        line.rstrip()
        for cell in below:
            lines += [_text("  ") + piece for piece in _text(cell).wrap(console(), console().width - 2)]
    console().print(_text("\n").join(lines), soft_wrap=True)


def _fit(text: "Text", width: int, keep_end: bool) -> None:
    if keep_end and len(text) > width:  # two URLs are most likely to differ at their ends
        text.plain = f"{text.plain[: width // 3]}…{text.plain[width // 3 + 1 - width :]}"
    text.truncate(width, overflow="ellipsis", pad=True)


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
