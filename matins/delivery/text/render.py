"""Lines as plain text, and what the other renderers share."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from operator import attrgetter

from matins.delivery.text.lines import Line, Span, bullet, groups

_NESTING = ("bold", "italic", "strike", "link", "code")

# Given a style, a span that has it, and what is inside: that with the style's markup around it.
Wrap = Callable[[str, Span, str], str]


def nested(spans: Iterable[Span], text: Callable[[Span], str], wrap: Wrap, level: int = 0) -> str:
    """Neighbours that share a style share its markup, which is therefore always well nested."""
    if level == len(_NESTING):
        return "".join(map(text, spans))
    pieces = []
    for styled, group in groupby(spans, attrgetter(_NESTING[level])):
        members = list(group)
        inner = nested(members, text, wrap, level + 1)
        pieces.append(wrap(_NESTING[level], members[0], inner) if styled and inner.strip() else inner)
    return "".join(pieces)


def unstyled(spans: Iterable[Span]) -> str:
    def with_address(style: str, span: Span, inner: str) -> str:
        return (
            f"{inner} ({span.link})"
            if style == "link" and inner != span.link.removeprefix("mailto:")
            else inner
        )

    return nested(spans, attrgetter("text"), with_address)


def plain(lines: Sequence[Line]) -> str:
    def one(line: Line) -> str:
        if line.kind in ("code", "row"):
            return line.text
        return ("> " if line.quoted else "") + bullet(line) + unstyled(line.spans)

    return "".join(gap + "\n".join(map(one, group)) for gap, group in groups(lines))


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
