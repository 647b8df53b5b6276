import pytest
from hypothesis import given
from hypothesis import strategies as st

from matins.core.model.time import LONGEST, format_duration, humanize, parse_duration


@pytest.mark.parametrize(
    ("text", "span"),
    [("250ms", 250), ("90s", 90_000), ("1h30m", 5_400_000), (" 1.5 Hours ", 5_400_000), ("1d", 86_400_000)],
)
def test_durations(text, span):
    assert parse_duration(text) == span


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("30", "as in 30s or 30m"),
        ("", "like 250ms"),
        ("-5m", "like"),
        ("5mo", "like"),
        ("99999d", "100 years"),
    ],
)
def test_bad_durations_say_what_to_write(text, said):
    with pytest.raises(ValueError, match=said):
        parse_duration(text)


@given(st.integers(0, LONGEST))
def test_a_formatted_duration_reads_back(span):
    assert parse_duration(format_duration(span)) == span


@pytest.mark.parametrize(
    ("span", "text"), [(40, "40ms"), (59_800, "1m"), (12_020_000, "3h 20m"), (90_000_000, "1d 1h")]
)
def test_rough_spans(span, text):
    assert humanize(span) == text
