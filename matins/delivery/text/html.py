"""Lines as HTML: in full for Matrix and mail, and in the few tags that Telegram takes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from html import escape

from matins.delivery.text.lines import Line, Span, bullet, groups
from matins.delivery.text.render import nested

# Telegram notifies whoever an @name names, except inside code.
TELEGRAM_MENTION = re.compile(r"(?<![A-Za-z0-9_/])(?:@[A-Za-z0-9_]{3,})+")

# A name can begin in one span and go on in the next, so what could start one at a span's end is set apart too.
_NAME_OR_ITS_START = re.compile(r"((?<![A-Za-z0-9_/])(?:@[A-Za-z0-9_]{3,})+(?:@\w{0,2}$)?|@\w{0,2}$)")

_TAGS = {"bold": "strong", "italic": "em", "strike": "del", "code": "code"}
_TELEGRAM_TAGS = {"bold": "b", "italic": "i", "strike": "s", "code": "code"}


def _inline(spans: Sequence[Span], tags: dict[str, str] = _TAGS) -> str:
    def wrap(style: str, span: Span, inner: str) -> str:
        if style == "link":
            return f'<a href="{escape(span.link)}">{inner}</a>'
        return f"<{tags[style]}>{inner}</{tags[style]}>"

    return nested(spans, lambda span: escape(span.text, quote=False), wrap)


def _preformatted(lines: list[Line]) -> str:
    text = escape("\n".join(line.text for line in lines), quote=False)
    language = lines[0].language
    return f'<pre><code class="language-{language}">{text}</code></pre>' if language else f"<pre>{text}</pre>"


def html(lines: Sequence[Line]) -> str:
    pieces = ((_group(group), group[0].quoted) for _, group in groups(lines))
    return "".join(f"<blockquote>{piece}</blockquote>" if quoted else piece for piece, quoted in pieces)


def _group(lines: list[Line]) -> str:
    kind = lines[0].kind
    if kind == "text":
        return "".join(_flow(lines))
    if kind == "heading":
        return "".join(f"<h{line.level}>{_inline(line.spans)}</h{line.level}>" for line in lines)
    if kind == "rule":
        return "<hr>"
    if kind == "row" and all(line.cells for line in lines):
        cell = ("<td>{}</td>", "<th>{}</th>")
        rows = ("".join(cell[line.level].format(_inline(each)) for each in line.cells) for line in lines)
        return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"
    return _preformatted(lines)


def _flow(lines: list[Line]) -> Iterator[str]:
    """Paragraphs and nested lists."""
    closers: list[str] = []  # one for each list that is open, each with an item open
    if paragraph := not any(line.marker for line in lines):
        yield "<p>"
    for number, line in enumerate(lines):
        while len(closers) > line.depth:
            yield closers.pop()
        if line.marker:
            tag = "ul" if line.marker == "•" else "ol"
            if len(closers) == line.depth and closers[-1] != f"</li></{tag}>":
                yield closers.pop()
            if len(closers) == line.depth:
                yield "</li><li>"
            while len(closers) < line.depth:
                yield "<ul><li>" if tag == "ul" else f'<ol start="{line.marker[:-1]}"><li>'
                closers.append(f"</li></{tag}>")
        elif number:
            yield "<br>"
        yield _inline(line.spans)
    yield from ["</p>"] if paragraph else reversed(closers)


def telegram_html(lines: Sequence[Line]) -> str:
    return "".join(gap + _telegram_group(group) for gap, group in groups(lines))


def _telegram_group(lines: list[Line]) -> str:
    if lines[0].kind in ("code", "row", "verbatim"):
        return _preformatted(lines)
    text = "\n".join(bullet(line) + _inline(list(_telegram_spans(line)), _TELEGRAM_TAGS) for line in lines)
    return f"<blockquote>{text}</blockquote>" if lines[0].quoted else text


def _telegram_spans(line: Line) -> Iterator[Span]:
    """In Telegram, code can neither hold another style nor stand inside one."""
    for span in line.spans:
        styled = replace(span, bold=span.bold or line.kind == "heading", code=False)
        if span.link:
            yield styled
        elif span.code:
            yield Span(span.text, code=True)
        else:
            for number, text in enumerate(_NAME_OR_ITS_START.split(span.text)):
                yield Span(text, code=True) if number % 2 else replace(styled, text=text)
