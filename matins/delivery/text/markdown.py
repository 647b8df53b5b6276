"""Reads the Markdown that models write."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node
from rich.cells import cell_len

from matins.core.model.entry import RULE
from matins.delivery.text.lines import Line, Span
from matins.delivery.text.render import unstyled

# HTML stays text. Images become links, so that nothing loads without a click.
# Link definitions stay text too, since `[ERROR]: disk-full` reads as one. Finding bare URLs keeps their _ and *.
_PARSER = MarkdownIt("js-default", {"html": False, "linkify": True}).disable("reference")
if _PARSER.linkify:
    _PARSER.linkify.set({"fuzzy_link": False, "fuzzy_email": False})
_SYNTAX = re.compile(r"&#?\w+;|<br ?/?>|^[\s>*+-]*(\d+[.)][\s>*+-]*)+", re.MULTILINE)
# Any other scheme could be a mention, as tg://user is. A very long address could not fit a part.
_LINK = re.compile(r"(https?://|mailto:)[\w%~.,;:/?#@!$&'()*+=-]{1,500}", re.ASCII | re.IGNORECASE)
_DEEPEST, _WIDEST = 6, 40


@lru_cache(maxsize=8)  # a message that is sent in parts asks again after each pause
def parse(markdown: str) -> list[Line]:
    """Nothing, if it is so long or so tangled that it had better go as plain text."""
    if len(markdown) > 100_000 or markdown.count("[") > 3000:
        return []
    source, lines = re.split(r"\r\n?|\n", markdown), []
    try:
        for number, node in enumerate(Node(_PARSER.parse(markdown)).children):
            block, typed = list(_block(node, Line((), block=number))), source[slice(*node.map or (0, 0))]
            # Markdown drops some text, such as a table's surplus cells. Such a block goes as it was written.
            whole = _words(_SYNTAX.sub(" ", "\n".join(typed))) <= _words(" ".join(map(_all_of, block)))
            lines += block if whole else [Line((Span(text),), "code", number) for text in typed]
    except RecursionError:
        return []
    return lines


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text))


def _all_of(line: Line) -> str:
    pieces = (f"{span.text} {span.link} {unquote(span.link)}" for span in line.spans)
    return " ".join([line.language, line.text, *pieces])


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
            case "text":
                yield replace(style, text=re.sub("<br ?/?>", "\n", child.content))
            case "code_inline":
                yield replace(style, text=child.content, code=True)
            case "em" | "strong" if child.previous_sibling and _ends_in_digit(
                child.previous_sibling
            ):  # 5*3*2
                yield from (
                    replace(style, text=child.markup),
                    *_spans(child, style),
                    replace(style, text=child.markup),
                )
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


def _ends_in_digit(node: Node) -> bool:
    return node.type == "text" and node.content[-1:].isdigit()


def _broken(spans: Iterator[Span]) -> list[tuple[Span, ...]]:
    lines: list[list[Span]] = [[]]
    for span in spans:
        for number, text in enumerate(span.text.split("\n")):
            lines += [[]] * (number > 0)
            lines[-1] += [replace(span, text=text)] if text else []
    return [tuple(line) for line in lines]
