"""The project's Markdown pages, and what is on them."""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


@dataclass
class Block:
    language: str
    text: str

    @property
    def file(self):
        """A block that is meant to be saved starts with its file's name, as a comment."""
        named = re.match(r"# ([\w-]+\.\w+)\n", self.text)
        return named and named[1]


class Page:
    def __init__(self, path):
        self.path = path
        self._tokens = MarkdownIt().enable("table").parse(path.read_text())

    @property
    def name(self):
        return str(self.path.relative_to(ROOT))

    @property
    def blocks(self):
        return [Block(each.info, each.content) for each in self._tokens if each.type == "fence"]

    @property
    def code_spans(self):
        return [each.content for each in self._inline() if each.type == "code_inline"]

    @property
    def links(self):
        """Those that stay inside the project."""
        found = [each.attrs.get("href") or each.attrs.get("src") for each in self._inline()]
        return [link for link in found if link and not re.match("https?:", link)]

    @property
    def anchors(self):
        """One for each heading, as GitHub makes them."""
        headings = [
            self._tokens[index + 1].content
            for index, each in enumerate(self._tokens)
            if each.type == "heading_open"
        ]
        return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

    def _inline(self):
        return [child for token in self._tokens for child in token.children or []]


PAGES = [
    Page(path)
    for pattern in ("*.md", "docs/**/*.md", "examples/**/*.md")
    for path in sorted(ROOT.glob(pattern))
]
