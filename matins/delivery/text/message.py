"""A message as lines."""

from matins.core.model.entry import RULE, Message
from matins.delivery.text.lines import ENVELOPE, Line, Span


def lines_of(message: Message) -> list[Line]:
    heading = [
        Line((Span(text),), "rule" if text == RULE else "text", block=ENVELOPE)
        for text in message.heading.rstrip("\n").split("\n")
        if text
    ]
    if message.markdown:
        from matins.delivery.text.markdown import parse  # slow to import, and scripts never need it

        body = parse(message.body)
        if any(line.text.strip() for line in body):
            return heading + body
    return heading + [Line((Span(text),), "verbatim") for text in message.body.split("\n")]
