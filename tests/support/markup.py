"""Independent readers of the platforms' markup. Each raises AssertionError where the platform would refuse."""

import re
from html.parser import HTMLParser

TELEGRAM_TAGS = {"b", "i", "s", "a", "code", "pre", "blockquote"}
MATRIX_TAGS = {"p", "br", "hr", "strong", "em", "del", "a", "code", "pre", "blockquote", "ul", "ol", "li"}
MATRIX_TAGS |= {"table", "tr", "td", "th", *(f"h{level}" for level in range(1, 7))}


class Html(HTMLParser):
    """`text` is what a reader sees; `live` is the part of it in which an @name would be a mention."""

    def __init__(self, source, allowed):
        super().__init__()
        self.allowed, self.open, self.text, self.live = allowed, [], "", ""
        assert not re.search(r"&(?!(amp|lt|gt|quot|#x27);)|<(?!/?[a-z])", source)
        self.feed(source)
        self.close()
        assert not self.open

    def handle_starttag(self, tag, attributes):
        assert tag in self.allowed
        if self.allowed is TELEGRAM_TAGS:
            assert "code" not in self.open
            assert tag != "code" or set(self.open) <= {"pre", "blockquote"}
            assert tag not in ("pre", "blockquote") or not self.open
        assert tag != "a" or (
            "a" not in self.open and re.match("(?i)https?:|mailto:", dict(attributes)["href"])
        )
        self.open += [] if tag in ("br", "hr") else [tag]

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.text += data
        self.live += " " if {"code", "pre", "a"} & set(self.open) else data


def has_telegram_mention(live):
    return re.search(r"(?<![\w/])@[A-Za-z0-9_]{4,}", live, re.ASCII) is not None


def check_slack(text):
    assert not re.search(r"<(?!(https?:|mailto:)[^<>|]+\|[^<>]*>)", text, re.IGNORECASE), (
        "a mention, or a stray <"
    )


def check_fences(text):
    assert text.count("```") % 2 == 0
