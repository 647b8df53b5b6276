"""Splits lines into parts that each fit one message. Nothing is cut, and nothing is reordered."""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from unicodedata import category

from matins.delivery.text.lines import ENVELOPE, Line, Span

Fits = Callable[[Sequence[Line]], bool]


def split(lines: Iterable[Line], fits: Fits, limit: int) -> Iterator[list[Line]]:
    """`fits` measures in the platform's own unit. No part of more than `limit` characters ever fits."""
    rest = deque(lines)
    while rest:
        window = _window(rest, limit)
        count = _most(len(window), lambda count: fits(window[:count]))  # noqa: B023
        part = window[:count]
        if count < len(rest):
            only_envelope = all(line.block == ENVELOPE for line in part)
            if only_envelope or not _fits_alone(rest[count], fits, limit):
                # That line has to be broken in any case, so it starts in this part if there is room.
                head, tail = _broken(rest[count], lambda head: fits([*part, head]), limit, must=not part)  # noqa: B023
                if head:
                    part.append(head)
                    rest[count] = tail
            else:
                count = _block_boundary(window, count, rest[count])
                part = part[:count]
        for _ in range(count):
            rest.popleft()
        if any(line.text.strip() for line in part):  # platforms refuse an empty message
            yield part


def _window(lines: Iterable[Line], limit: int) -> list[Line]:
    window, size = [], 0
    for line in lines:
        if (size := size + len(line.text) + 1) > limit + 1:
            break
        window.append(line)
    return window


def _fits_alone(line: Line, fits: Fits, limit: int) -> bool:
    return len(line.text) <= limit and fits([line])


def _most(highest: int, holds: Callable[[int], bool]) -> int:
    """The largest count that holds. Bisecting only ever settles on a count that it has tried, or on 0."""
    if highest and holds(highest):
        return highest
    return bisect_left(range(1, highest), True, key=lambda count: not holds(count))


def _block_boundary(window: list[Line], count: int, following: Line) -> int:
    """Back up to where a block starts, or to before a heading, unless that leaves the part under half full."""
    start = count
    while start and (window[start - 1].block == following.block or window[start - 1].kind == "heading"):
        start -= 1
    sizes = [len(line.text) + 1 for line in window[:count]]
    return start if start and sum(sizes[:start]) * 2 >= sum(sizes) else count


def _broken(line: Line, fits: Callable[[Line], bool], limit: int, must: bool) -> tuple[Line | None, Line]:
    text = line.text[: limit + 1]
    at = _most(min(len(text) - 1, limit), lambda at: fits(_cut(line, at)[0]))
    if at < 100 and not must:
        return None, line
    for gap in (". ", " "):
        if (found := text.rfind(gap, at // 2, at)) >= 0:
            return _cut(line, found + len(gap))
    whole = at
    while whole > max(at - 20, 1) and (
        category(text[whole]) in ("Mn", "Mc", "Sk", "Cf") or text[whole - 1] == "\u200d"
    ):
        whole -= 1  # an accent stays with its letter, and an emoji with its modifiers
    return _cut(line, max(whole, 1))


def _cut(line: Line, at: int) -> tuple[Line, Line]:
    head: list[Span] = []
    tail: list[Span] = []
    for span in line.spans:
        taken = max(min(at, len(span.text)), 0)
        head += [replace(span, text=span.text[:taken])] if taken else []
        tail += [replace(span, text=span.text[taken:])] if taken < len(span.text) else []
        at -= len(span.text)
    return replace(line, spans=tuple(head), cells=()), replace(line, spans=tuple(tail), cells=(), marker="")
