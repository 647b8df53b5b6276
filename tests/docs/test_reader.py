"""A wrong example fails the docs' test."""

import pytest

from matins import InputError
from tests.docs.pages import Page
from tests.docs.transcript import matches


@pytest.mark.parametrize(
    ("language", "text", "complaint"),
    [
        ("sh", "matins next 30m | cat", "every 30m"),
        ("sh", "matins worker --poool nas", "No such option"),
        ("sh", "docker compose exec worker matins add --scrpit a.sh", "No such option"),
        ("sh", "make tset", "no `make tset`"),
        ("console", "$ echo 2 waiting\n1 waiting", "But the page shows"),
        ("python", "import json\njson.nothing()", "AttributeError"),
        ("toml", '[delivery]\ntimeuot = "10s"', "timeuot"),
        ("yaml", "jobs: [{name: a, schedule: hourly, comand: date}]", "comand"),
        ("bash", "date", "no check is known"),
    ],
)
def test_a_wrong_example_is_caught(reader, language, text, complaint):
    page = Page(reader.save("page.md", f"```{language}\n{text}\n```\n"))
    with pytest.raises((AssertionError, InputError), match=complaint):
        reader.follow(page)


@pytest.mark.parametrize(
    ("shown", "printed", "same"),
    [
        ("9ff4d1340eaa  ok, 3s ago", "41c07be2a95d ok, 1m 2s ago", True),
        ("9ff4d1340eaa  ok, 3s ago", "41c07be2a95d error, 3s ago", False),
        ("every 5m", "every 6m", False),
        ("a\n...\nd", "a\nb\nc\nd", True),
        ("a ...", "a b\nc", False),
        ("a", "a\nb", False),
    ],
)
def test_only_ids_times_and_marked_gaps_may_differ(shown, printed, same):
    assert matches(shown, printed) == same
