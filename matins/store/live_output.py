"""How a running run's stream lies in one Redis string of bounded size, to which only new bytes are sent.

Up to its limit, the string is the stream. Beyond that, the part after the stream's start is a ring in which new bytes
replace the oldest, and the stream's length follows it in digits.
"""

from codecs import getincrementaldecoder
from collections.abc import Iterator, Sequence

from matins.core.model.excerpt import Excerpt, head_size

Piece = tuple[int, bytes]  # an offset, and the bytes that go there


def writes(pieces: Sequence[Piece], limit: int) -> Iterator[Piece]:
    """From offsets in the stream to offsets in the string."""
    head, total = head_size(limit), 0
    for offset, data in pieces:
        total = offset + len(data)
        while data:
            place = offset if offset < limit else head + (offset - head) % (limit - head)
            room = limit - place
            yield place, data[:room]
            offset, data = offset + room, data[room:]
    if total > limit:
        yield limit, b"%d" % total


def read(value: bytes, limit: int) -> str:
    head, total = head_size(limit), int(value[limit:] or len(value))
    start, ring = value[:head], value[head:limit]
    oldest = (total - head) % (limit - head) if total > limit else 0
    end = ring[oldest:] + ring[:oldest]
    if total <= limit:
        start, end = b"", value
    # A character whose last bytes have yet to come is held back.
    decoder = getincrementaldecoder("utf-8")("replace")
    decoder.decode(end[-3:])
    unfinished = len(decoder.getstate()[0])
    return Excerpt(start, end[: len(end) - unfinished], total - unfinished).text(limit)
