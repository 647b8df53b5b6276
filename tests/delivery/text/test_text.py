import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matins.delivery.text.html import html, telegram_html
from matins.delivery.text.lines import Line, Span
from matins.delivery.text.markdown import parse
from matins.delivery.text.marks import CommonMark, DiscordMarks, SlackMarks
from matins.delivery.text.render import plain, utf16_length
from matins.delivery.text.split import split
from tests.support.markup import (
    MATRIX_TAGS,
    TELEGRAM_TAGS,
    Html,
    check_fences,
    check_slack,
    has_telegram_mention,
)

PIECES = [
    *(
        "\n",
        "\n\n",
        " ",
        "word",
        "**",
        "*",
        "_",
        "~~",
        "`",
        "```",
        "\n```py\n",
        "\n```\n",
        "\n# ",
        "\n- ",
        "\n   1. ",
    ),
    *(
        "\n> ",
        "\n| a | b |\n|-|-|\n| ",
        " | ",
        "[",
        "](https://e.org/a_(b)?c=1&d)",
        "](tg://user?id=1)",
        "![",
        "\n---\n",
    ),
    *(
        "<",
        ">",
        "&",
        "&#64;",
        "\\",
        "@",
        "@every",
        "everyone",
        "<!here>",
        "<@U1>",
        "</b>",
        "\U0001f600",
        "x" * 150,
    ),
]
MARKDOWN = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
RENDERERS = [plain, html, telegram_html, SlackMarks().render, DiscordMarks().render, CommonMark().render]
SAMPLE = "## Hi\n\n**a [b](https://e.org) `c`** 2*3\n\n- x\n  1. y\n\n> q\n\n```sh\nls\n```"


@pytest.mark.parametrize(
    ("render", "expected"),
    [
        (plain, "Hi\n\na b (https://e.org) c 2*3\n\n• x\n   1. y\n\n> q\n\nls"),
        (SlackMarks().render, "*Hi*\n\n*a <https://e.org|b> `c`* 2*3\n\n• x\n   1. y\n\n> q\n\n```\nls\n```"),
        (
            DiscordMarks().render,
            "## Hi\n\n**a [b](https://e.org) `c`** 2\\*3\n\n- x\n   1. y\n\n> q\n\n```sh\nls\n```",
        ),
        (
            telegram_html,
            '<b>Hi</b>\n\n<b>a <a href="https://e.org">b</a> </b><code>c</code> 2*3\n\n• x\n   1. y\n\n'
            '<blockquote>q</blockquote>\n\n<pre><code class="language-sh">ls</code></pre>',
        ),
        (
            html,
            '<h2>Hi</h2><p><strong>a <a href="https://e.org">b</a> <code>c</code></strong> 2*3</p>'
            '<ul><li>x<ol start="1"><li>y</li></ol></li></ul><blockquote><p>q</p></blockquote>'
            '<pre><code class="language-sh">ls</code></pre>',
        ),
    ],
)
def test_each_platforms_markup(render, expected):
    assert render(parse(SAMPLE)) == expected


def squeezed(lines):
    return "".join("".join(line.text for line in lines).split())


@settings(max_examples=300)
@given(MARKDOWN, st.sampled_from(RENDERERS), st.integers(300, 500))
def test_splitting_loses_and_reorders_nothing_and_every_part_fits(text, render, limit):
    lines = parse(text * 3)
    parts = list(split(lines, lambda part: utf16_length(render(part)) <= limit, limit))
    assert "".join(map(squeezed, parts)) == squeezed(lines)
    assert all(utf16_length(render(part)) <= limit for part in parts)


@settings(max_examples=500)
@given(MARKDOWN, st.integers(30, 300))
def test_no_part_holds_a_mention_or_invalid_markup(text, limit):
    for part in split(parse(text), lambda part: sum(len(line.text) + 1 for line in part) <= limit, limit):
        assert not has_telegram_mention(Html(telegram_html(part), TELEGRAM_TAGS).live)
        Html(html(part), MATRIX_TAGS)
        check_slack(SlackMarks().render(part))
        check_fences(re.sub(r"\\.", "x", DiscordMarks().render(part)))
        check_fences(SlackMarks().render(part))


@given(st.text("ab \n\U0001f600", max_size=600), st.integers(20, 200))
def test_a_scripts_output_loses_only_the_line_breaks_between_parts(text, limit):
    lines = [Line((Span(each),), "verbatim") for each in text.split("\n")]
    rest = text
    for part in map(plain, split(lines, lambda part: len(plain(part).encode()) <= limit, limit)):
        before, found, rest = rest.partition(part)
        assert (found, before.strip()) == (part, "")
    assert not rest.strip()


def texts(markdown, limit):
    return [plain(part) for part in split(parse(markdown), lambda part: len(plain(part)) <= limit, limit)]


def test_a_split_falls_between_blocks_and_keeps_a_heading_with_its_text():
    assert texts("aaa aaa aaa aaa\n\n# H\n\nbbb\nccc ccc", 28) == ["aaa aaa aaa aaa", "H\n\nbbb\nccc ccc"]


def test_a_long_line_breaks_after_a_sentence_else_after_a_word():
    assert texts("One two three. Four five six seven eight nine", 22) == [
        "One two three. ",
        "Four five six seven ",
        "eight nine",
    ]


def test_an_emoji_stays_whole():
    family = "\U0001f468\u200d\U0001f469\u200d\U0001f467"
    assert texts(family * 3, 8) == [family] * 3


@pytest.mark.parametrize(
    "text",
    [
        "| a | b |\n|-|-|\n| `x|y` | IMPORTANT |",
        "[IMPORTANT]: disk-full",
        "```ERROR IMPORTANT\nx\n```",
        ">" * 120 + " IMPORTANT",
        '[a](https://e.org "IMPORTANT")',
    ],
)
def test_text_that_markdown_would_drop_is_kept(text):
    assert "IMPORTANT" in plain(parse(text))


@settings(max_examples=300)
@given(MARKDOWN)
def test_every_word_that_was_written_is_rendered(text):
    assert ("word" in plain(parse(text)) + html(parse(text))) == ("word" in text)


@pytest.mark.parametrize("text", ["https://e.org/pkg/__init__.py", "5*3*2 = 30"])
def test_urls_and_sums_keep_their_characters(text):
    assert plain(parse(text)) == text
