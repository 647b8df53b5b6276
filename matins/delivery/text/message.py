"""A message as lines."""

import re

from matins.core.model.entry import RULE, Message
from matins.delivery.text.lines import ENVELOPE, Line, Span

_FOOTER = 1 << 30  # its block
_LINK_AT_END = re.compile(r"(.*?: )(https?://\S+/(?:answer|files)/\S+)")


def lines_of(message: Message) -> list[Line]:
    heading = [
        Line((Span(text),), "rule" if text == RULE else "text", block=ENVELOPE)
        for text in message.heading.rstrip("\n").split("\n")
        if text
    ]
    footer = [Line(_with_link(text), "text", block=_FOOTER) for text in message.footer.split("\n") if text]
    return heading + (_body(message) if message.body or not footer else []) + footer


def _body(message: Message) -> list[Line]:
    if message.markdown:
        from matins.delivery.text.markdown import parse  # slow to import, and scripts never need it

        body = parse(message.body)
        if any(line.text.strip() for line in body):
            return body
    return [Line((Span(text),), "verbatim") for text in message.body.split("\n")]


def _with_link(text: str) -> tuple[Span, ...]:
    """Our own links can be tapped, even where the body is set as code."""
    found = _LINK_AT_END.fullmatch(text)
    return (Span(found[1]), Span(found[2], link=found[2])) if found else (Span(text),)
