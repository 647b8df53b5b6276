"""What is kept of a stream that is too long: its start, a mark, and its end."""

import re
from codecs import getincrementaldecoder
from dataclasses import dataclass
from typing import Self

_ROOM_FOR_MARK = 64
_MARK = re.compile(r"\n\[… cut: (\d[\d,]{0,20}) bytes in all …\]\n")


def head_size(limit: int) -> int:
    return (limit - _ROOM_FOR_MARK) // 2


@dataclass(frozen=True, slots=True)
class Excerpt:
    head: bytes
    tail: bytes
    total: int  # bytes in the whole stream

    def text(self, limit: int) -> str:
        """At most the limit in UTF-8, with any cut marked."""
        head, tail, half = self.head, self.tail, head_size(limit)
        if self.total == len(head) + len(tail):
            whole = (head + tail).decode(errors="replace")
            if len(whole.encode()) <= limit:
                return whole
            head = tail = head + tail  # bytes that are not text grew as they were replaced
        # The incremental decoder leaves out a character that the cut went through.
        start = getincrementaldecoder("utf-8")("replace").decode(head).encode()[:half].decode(errors="ignore")
        end = tail.decode(errors="replace").encode()[-half:].decode(errors="ignore")
        return f"{start}\n[… cut: {self.total:,} bytes in all …]\n{end}"

    @classmethod
    def of_text(cls, text: str, limit: int) -> Self:
        """The reverse of `text`. A mark anywhere but in the middle is one that the job printed itself."""
        middle = len(text.encode()[: head_size(limit)].decode(errors="ignore"))
        # The start may have been followed by a few bytes of the mark.
        if found := _MARK.search(text, max(middle - 3, 0), middle + _ROOM_FOR_MARK):
            return cls(_raw(text[: found.start()]), _raw(text[found.end() :]), int(found[1].replace(",", "")))
        return cls(whole := _raw(text), b"", len(whole))

    def since(self, seen: "Excerpt") -> str:
        """What has been added to the stream. If this is not the same stream, all of it is new."""
        shared = min(len(self.head), len(seen.head))
        same = self.total >= seen.total and self.head[:shared] == seen.head[:shared]
        offset, tail_at = seen.total if same else 0, self.total - len(self.tail)
        missed = tail_at - max(offset, len(self.head))
        mark = f"\n[… {missed:,} bytes not shown …]\n".encode() if missed > 0 else b""
        return (self.head[offset:] + mark + self.tail[max(offset - tail_at, 0) :]).decode(errors="replace")


def _raw(text: str) -> bytes:
    """As long as it was in the stream, where a replacement character mostly stands for one byte."""
    return text.encode().replace("\ufffd".encode(), b"\xff")
