"""Lines in the dialects that mark style with punctuation: Slack's, Discord's and CommonMark."""

import re
from collections.abc import Sequence
from dataclasses import replace

from matins.delivery.text.lines import Line, Span, bullet, groups
from matins.delivery.text.render import nested

_URL = r"https?://[^\s<>*`|\\\[\]]+"


class CommonMark:
    marks = {"bold": "**", "italic": "*", "strike": "~~"}
    line_break = "  \n"
    dot = "-"
    _special = re.compile(
        rf"({_URL})|[\\*`~|\[\]<]|(?<![^\W_])_|_(?![^\W_])|^\s*\d*(?:[>#=+]|[-.)](?=[\s#]|$))"
    )

    def render(self, lines: Sequence[Line]) -> str:
        return "".join(gap + self.group(group) for gap, group in groups(lines))

    def group(self, lines: list[Line]) -> str:
        if lines[0].kind in ("code", "row", "verbatim"):
            return self.fenced("\n".join(line.text for line in lines), lines[0].language)
        return self.line_break.join(("> " if line.quoted else "") + self.line(line) for line in lines)

    def line(self, line: Line) -> str:
        if line.kind == "rule":
            return self.rule(line.text)
        if line.kind == "heading":
            return self.heading(line)
        return bullet(line, self.dot) + self.inline(line.spans)

    def rule(self, dashes: str) -> str:
        return f"\n{dashes}"  # straight under text, it would turn that into a heading

    def heading(self, line: Line) -> str:
        return f"{'#' * min(line.level, 3)} {self.inline(line.spans)}"

    def fenced(self, text: str, language: str) -> str:
        # A zero-width space keeps the text's own backticks from closing the fence.
        return f"```{language}\n{re.sub('`(?=``)', '`' + chr(0x200B), text)}\n```"

    def inline(self, spans: Sequence[Span]) -> str:
        return nested(spans, self.text, self.wrap)

    def text(self, span: Span) -> str:
        if span.code:
            return _no_fence(span.text)
        return self._special.sub(lambda found: found[1] or f"{found[0][:-1]}\\{found[0][-1]}", span.text)

    def wrap(self, style: str, span: Span, inner: str) -> str:
        if style == "link":
            return self.link(span.link, inner)
        if style == "code":
            return f"`` {inner} ``" if "`" in inner else f"`{inner}`"
        # A mark counts only next to the text, so spaces at the edges go outside it.
        return inner.replace(inner.strip(), self.marks[style] + inner.strip() + self.marks[style], 1)

    def link(self, address: str, label: str) -> str:
        return (
            label
            if label.replace("\\", "") == address
            else f"[{label}]({address.replace('(', '%28').replace(')', '%29')})"
        )


class DiscordMarks(CommonMark):
    line_break = "\n"

    def group(self, lines: list[Line]) -> str:
        text = "\n".join(line.text for line in lines)
        # Discord has no plain mode. A script's output is fenced only if Discord would otherwise alter it.
        untouched = all(self.text(Span(line.text)) == line.text for line in lines) and not re.search(
            "  |\t", text
        )
        return text if lines[0].kind == "verbatim" and untouched else super().group(lines)

    def rule(self, dashes: str) -> str:
        return dashes


class SlackMarks(DiscordMarks):
    marks = {"bold": "*", "italic": "_", "strike": "~"}
    dot = "•"

    def heading(self, line: Line) -> str:
        return self.inline([replace(span, bold=True) for span in line.spans])

    def fenced(self, text: str, language: str) -> str:
        return super().fenced(slack_escape(text), "")

    def text(self, span: Span) -> str:
        return _no_fence(slack_escape(span.text))

    def wrap(self, style: str, span: Span, inner: str) -> str:
        return inner if style == "code" and "`" in inner else super().wrap(style, span, inner)

    def link(self, address: str, label: str) -> str:
        return f"<{slack_escape(address)}|{label}>"


def _no_fence(text: str) -> str:
    return re.sub("`(?=`)", "`\u200b", text)


def slack_escape(text: str) -> str:
    """Every mention starts with `<`, so this also disarms them all."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
