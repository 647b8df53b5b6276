"""What a person would read on a page: without its markup, its scripts or its attributes."""

import json
import re

import jmespath
import soupsieve
from bs4 import BeautifulSoup, Tag
from bs4.element import CData, PreformattedString
from jmespath.exceptions import JMESPathError

from matins.core.errors import InputError
from matins.core.model.base import quoted, well_formed

_UNSEEN = ("script", "style", "template", "noscript")
_IN_A_LINE = re.compile(
    "a|abbr|b|bdi|bdo|cite|code|data|del|em|font|i|ins|kbd|label|mark|q|s|samp|small|span|strong|sub|sup|time|u|var|wbr"
)


def check_selectors(select: str | None, json_path: str | None) -> None:
    try:
        soupsieve.compile(select or "*")
    except (soupsieve.SelectorSyntaxError, NotImplementedError):
        raise InputError(
            f"{quoted(select)} is not a CSS selector. Write it like 'main .price'.", field="select"
        ) from None
    try:
        jmespath.compile(_unrooted(json_path or "@"))
    except JMESPathError:
        raise InputError(
            f'{quoted(json_path)} is not a JMESPath. Write it like items[0].price, with an odd key in "quotes".',
            field="json_path",
        ) from None


def text_of(
    body: bytes, media_type: str, charset: str | None, select: str | None, json_path: str | None
) -> str:
    """Raises InputError if there is none: that is a page which has been rebuilt, and no change to report."""
    check_selectors(select, json_path)
    if json_path or (media_type.endswith("json") and not select):
        return _json_text(body, json_path)
    if not (select or media_type.endswith(("html", "xml"))):
        return body.decode(charset or "utf-8", errors="replace")
    page = BeautifulSoup(body, "html.parser", from_encoding=charset)
    if not (chosen := page.select(select) if select else [page]):
        raise InputError(
            f"Nothing on the page matches {quoted(select)}. Check --select; the page may have been rebuilt."
        )
    if not (lines := [line for each in chosen for line in _lines(each)]):
        raise InputError(
            "There is no text there. A page that draws itself with scripts cannot be watched; try its API."
        )
    return "\n".join(lines)


def _lines(root: Tag) -> list[str]:
    pieces: list[str] = []
    waiting: list[object] = list(reversed(root.contents))  # no recursion, since a page may nest without end
    while waiting:
        node = waiting.pop()
        if isinstance(node, Tag) and node.name not in _UNSEEN:
            edge = "" if _IN_A_LINE.fullmatch(node.name) else " " if node.name in ("td", "th") else "\0"
            waiting += [edge, *reversed(node.contents), edge]
        elif isinstance(node, CData) or (isinstance(node, str) and not isinstance(node, PreformattedString)):
            pieces.append(node)
    return list(filter(None, (" ".join(line.split()) for line in "".join(pieces).split("\0"))))


def _json_text(body: bytes, path: str | None) -> str:
    try:
        value = jmespath.search(unrooted := _unrooted(path or "@"), document := json.loads(body))
        # A mistyped key in `items[*].price` gives an empty list, though there are items.
        items = re.match(r"(.*?\[\*?\])\.", unrooted)
        value = None if value == [] and items and jmespath.search(items[1], document) else value
    except JMESPathError as error:
        raise InputError(f"--json-path cannot be followed: {error}") from None
    except (ValueError, RecursionError):
        raise InputError("Its answer is not JSON. For a page, use --select.") from None
    if value is None and path:
        raise InputError(
            f"The JSON has nothing at {quoted(path)}. Check --json-path; its shape may have changed."
        )
    return well_formed(
        value if isinstance(value, str) else json.dumps(value, indent=2, sort_keys=True, ensure_ascii=False)
    )


def _unrooted(path: str) -> str:
    """People also write a path as jq or JSONPath has it."""
    return re.sub(r"^\$?\.(?!\.)|^\$(?=\[|$)", "", path.strip()) or "@"
