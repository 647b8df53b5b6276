"""Reads the Markdown that models write."""

import re
from collections.abc import Iterator
from dataclasses import replace

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node
from rich.cells import cell_len

from matins.adapters.text.lines import Line, Span
from matins.adapters.text.render import unstyled
from matins.model.entry import RULE

# HTML stays text. Images become links, so that nothing loads without a click.
_PARSER = MarkdownIt("js-default", {"html": False})
# Any other scheme could be a mention, as tg://user is. A very long address could not fit a part.
_LINK = re.compile(r"(https?://|mailto:)[\w%~.,;:/?#@!$&'()*+=-]{1,500}", re.ASCII | re.IGNORECASE)
_DEEPEST, _WIDEST = 6, 40


def parse(markdown: str) -> list[Line]:
    try:
        blocks = Node(_PARSER.parse(markdown)).children
        return [line for number, node in enumerate(blocks) for line in _block(node, Line((), block=number))]
    except RecursionError:
        return []  # nested past all reason, so it is sent as plain text


def _block(node: Node, base: Line) -> Iterator[Line]:
    match node.type:
        case "paragraph" | "heading":
            if node.type == "heading":
                base = replace(base, kind="heading", level=int(node.tag[1]))
            yield from (replace(base, spans=spans) for spans in _broken(_spans(node, Span(""))))
        case "fence" | "code_block":
            named = re.match(r"[\w+#-]{1,20}(?!\S)", node.info.strip(), re.ASCII)
            base = replace(base, kind="code", language=named[0] if named else "")
            yield from (
                replace(base, spans=(Span(text),)) for text in node.content.removesuffix("\n").split("\n")
            )
        case "hr":
            yield replace(base, kind="rule", spans=(Span(RULE),))
        case "table":
            yield from _table(node, base)
        case "bullet_list" | "ordered_list":
            for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                yield from _item(item, base, "•" if node.type == "bullet_list" else f"{number}.")
        case _:
            for child in node.children:
                yield from _block(child, replace(base, quoted=base.quoted or node.type == "blockquote"))


def _item(item: Node, base: Line, marker: str) -> list[Line]:
    base = replace(base, depth=min(base.depth + 1, _DEEPEST))
    lines = list(_block(item, base))
    if not lines or lines[0].kind != "text" or lines[0].marker:
        lines.insert(0, base)
    return [replace(lines[0], marker=marker), *lines[1:]]


def _table(table: Node, base: Line) -> Iterator[Line]:
    rows = [
        tuple(tuple(_spans(cell, Span(""))) for cell in row.children)
        for section in table.children
        for row in section.children
    ]
    texts = [[unstyled(cell).replace("\n", " ") for cell in row] for row in rows]
    widths = [min(max(map(cell_len, column)), _WIDEST) for column in zip(*texts, strict=True)]
    for number, (cells, row) in enumerate(zip(rows, texts, strict=True)):
        padded = (text + " " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True))
        aligned = Span(" | ".join(padded).rstrip())
        yield replace(base, kind="row", spans=(aligned,), cells=cells, level=int(number == 0))


def _spans(node: Node, style: Span) -> Iterator[Span]:
    for child in node.children:
        match child.type:
            case "text" | "code_inline":
                yield replace(style, text=child.content, code=child.type == "code_inline")
            case "softbreak" | "hardbreak":  # in a chat, a line break is meant
                yield Span("\n")
            case "link" | "image":
                address = str(child.attrs.get("href") or child.attrs.get("src") or "")
                linked = _LINK.fullmatch(address) and not style.link
                label = [
                    span
                    for span in _spans(child, replace(style, link=address) if linked else style)
                    if span.text
                ]
                yield from label
                if not "".join(span.text for span in label).strip():
                    yield replace(style, text=address, link=address if linked else style.link)
                elif address and not linked and label[0].text != address:
                    yield replace(style, text=f" ({address})")
            case kind:
                styled = {"strong": "bold", "em": "italic", "s": "strike"}.get(kind)
                yield from _spans(child, replace(style, **{styled: True}) if styled else style)  # type: ignore[arg-type]


def _broken(spans: Iterator[Span]) -> list[tuple[Span, ...]]:
    lines: list[list[Span]] = [[]]
    for span in spans:
        for number, text in enumerate(span.text.split("\n")):
            lines += [[]] * (number > 0)
            lines[-1] = [*lines[-1], replace(span, text=text)] if text else lines[-1]
    return [tuple(line) for line in lines]
