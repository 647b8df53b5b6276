from hypothesis import given
from hypothesis import strategies as st

from matins.runs.capture import Capture


@given(st.lists(st.binary(max_size=200)))
def test_what_is_kept_fits_the_limit_and_is_whole_if_it_can_be(chunks):
    capture = Capture(256)
    for chunk in chunks:
        capture.write(chunk)
    whole = b"".join(chunks).decode(errors="replace")
    assert len(capture.text().encode()) <= 256
    assert (capture.text() == whole) == (len(whole.encode()) <= 256)


@given(st.lists(st.sampled_from(["sword", "fish", "s", "swordfish", " "])), st.integers(1, 7))
def test_a_secret_is_masked_wherever_the_reads_divide_it(words, size):
    text, capture = "".join(words), Capture(10_000, ["swordfish"])
    for start in range(0, len(text), size):
        capture.write(text[start : start + size].encode())
        assert text.replace("swordfish", "***").startswith(
            b"".join(data for _, data in capture.since(0)).decode()
        )
    assert capture.text() == text.replace("swordfish", "***")
