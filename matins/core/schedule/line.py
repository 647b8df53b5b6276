"""A timeline of occurrences, and ways to walk one."""

from collections.abc import Iterator
from typing import Protocol

from matins.core.model.time import SECOND


class Timeline(Protocol):
    def after(self, at: int) -> int | None:
        """The first occurrence strictly after `at`."""

    def count(self, after: int, until: int) -> int:
        """How many occurrences lie after `after`, up to and including `until`, without visiting each."""


def occurrences(line: Timeline, after: int, until: int | None = None) -> Iterator[int]:
    at = line.after(after)
    while at is not None and (until is None or at <= until):
        yield at
        at = line.after(at)


def latest(line: Timeline, after: int, until: int, wanted: int) -> list[int]:
    """The last `wanted` occurrences of a range, at a cost that does not grow with their number."""
    reach = SECOND
    while until - reach > after and line.count(until - reach, until) < wanted:
        reach *= 2
    return list(occurrences(line, max(until - reach, after), until))[-wanted:]
