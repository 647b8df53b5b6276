from hypothesis import given
from hypothesis import strategies as st

from matins.core.model.excerpt import Excerpt
from matins.runs.capture import Capture
from matins.store import live_output

LIMIT = 256


def views(bursts):
    """What a reader sees after each burst is saved, and what the run's own record would then be."""
    capture, value, saved = Capture(LIMIT), bytearray(), 0
    for burst in bursts:
        capture.write(burst)
        pieces = capture.since(saved)
        for at, data in [*live_output.writes(pieces, LIMIT)] * 2:  # a repeat is harmless
            value = value.ljust(at, b"\0")
            value[at : at + len(data)] = data
        saved += len(burst)
        assert len(value) < LIMIT + 20
        yield live_output.read(bytes(value), LIMIT), capture.text()


def followed(bursts):
    seen, shown = Excerpt.of_text("", LIMIT), ""
    for live, _ in views(bursts):
        now = Excerpt.of_text(live, LIMIT)
        seen, shown = now, shown + now.since(seen)
    return shown


@given(st.lists(st.text(max_size=400)))
def test_the_live_view_is_what_would_be_kept(bursts):
    for live, kept in views(each.encode() for each in bursts):
        assert live == kept


@given(st.text("ab\né€😀", min_size=150), st.integers(1, 80))
def test_a_reader_who_keeps_up_gets_every_character_once(text, size):
    data = text.encode() * 3
    assert followed(data[start : start + size] for start in range(0, len(data), size)) == text * 3


def test_a_reader_who_falls_behind_is_told_how_much_it_missed():
    assert followed([b"a" * 100, b"b" * 1000, b"c"]) == f"{'a' * 100}\n[… 904 bytes not shown …]\n{'b' * 96}c"


def test_a_mark_that_the_job_printed_is_only_text():
    assert followed([b"a", (mark := "\n[… cut: 7 bytes in all …]\n").encode(), b"b"]) == f"a{mark}b"
