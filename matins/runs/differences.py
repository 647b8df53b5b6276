"""What changed between two texts, however large they are and however long their lines.

difflib takes quadratic time on a large page, in which a run could not be stopped, and cannot see into repeated lines.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence

_LONG_LINE = 500  # characters; in such a line only the changed places are shown
_LINES_AROUND, _CHARACTERS_AROUND = 2, 120
_WORD = re.compile(r"[^\s<>,]{1,200}[\s<>,]{0,200}|[\s<>,]{1,200}")
_DEEPEST = 8

_Change = tuple[range, range]  # what went from the old sequence, and what came in its place in the new


def differences(before: str, now: str) -> str:
    """Much like a unified diff. It is empty if only line endings differ."""
    old, new = before.splitlines(), now.splitlines()
    changes = list(_changes(old, new, range(len(old)), range(len(new))))
    lines, shown = [], -1  # `shown`: how far into the new lines the report has come
    for number, (gone, come) in enumerate(changes):
        start = max(come.start - _LINES_AROUND, shown, 0)
        if start > shown:
            lines.append(f"@@ line {start + 1} @@")
        lines += (f" {_clipped(line, -_CHARACTERS_AROUND)}" for line in new[start : come.start])
        lines += _replaced(old[gone.start : gone.stop], new[come.start : come.stop])
        following = changes[number + 1][1].start if number + 1 < len(changes) else len(new)
        shown = min(come.stop + _LINES_AROUND, following)
        lines += (f" {_clipped(line, _CHARACTERS_AROUND)}" for line in new[come.stop : shown])
    return "\n".join(lines)


def _clipped(line: str, keep: int) -> str:
    """A long line's start, or for a negative number its end."""
    if len(line) <= _LONG_LINE:
        return line
    return f"{line[:keep]}…" if keep > 0 else f"…{line[keep:]}"


def _replaced(gone: list[str], come: list[str]) -> Iterator[str]:
    if not (gone and come and max(map(len, gone + come)) > _LONG_LINE):
        yield from (f"-{line}" for line in gone)
        yield from (f"+{line}" for line in come)
        return
    old, new = (_WORD.findall("\n".join(each)) for each in (gone, come))
    for went, came in _joined(_changes(old, new, range(len(old)), range(len(new)))):
        yield f"-{_in_context(old, went)}"
        yield f"+{_in_context(new, came)}"


def _joined(changes: Iterator[_Change]) -> list[_Change]:
    """Changes that are a few words apart read better as one."""
    joined: list[_Change] = []
    for gone, come in changes:
        if joined and come.start - joined[-1][1].stop < 10:
            first = joined.pop()
            gone, come = range(first[0].start, gone.stop), range(first[1].start, come.stop)
        joined.append((gone, come))
    return joined


def _in_context(words: list[str], span: range) -> str:
    around = _CHARACTERS_AROUND
    before = "".join(words[max(span.start - around, 0) : span.start])[-around:]
    after = "".join(words[span.stop : span.stop + around])[:around]
    return f"…{before}{''.join(words[span.start : span.stop])}{after}…".replace("\n", " ")


def _changes(old: list[str], new: list[str], gone: range, come: range, depth: int = 0) -> Iterator[_Change]:
    """A patience diff: pair off the items that leave no doubt, then look again between them."""
    while gone and come and old[gone[0]] == new[come[0]]:
        gone, come = gone[1:], come[1:]
    while gone and come and old[gone[-1]] == new[come[-1]]:
        gone, come = gone[:-1], come[:-1]
    pairs = []
    if gone and come and depth < _DEEPEST:
        pairs = _in_order(_pairs(old[gone.start : gone.stop], new[come.start : come.stop]))
    if not pairs:
        if gone or come:
            yield gone, come
        return
    old_at = new_at = 0
    for old_index, new_index in [*pairs, (len(gone), len(come))]:
        if old_at < old_index or new_at < new_index:
            yield from _changes(old, new, gone[old_at:old_index], come[new_at:new_index], depth + 1)
        old_at, new_at = old_index + 1, new_index + 1


def _pairs(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The places of the items that each side has once. Failing those, repeats are paired off in turn."""
    in_old, in_new = Counter(old), Counter(new)
    unique = {item: index for index, item in enumerate(new) if in_old[item] == in_new[item] == 1}
    if unique:
        return [(index, unique[item]) for index, item in enumerate(old) if item in unique]
    places: dict[str, list[int]] = {}
    for index in reversed(range(len(new))):
        places.setdefault(new[index], []).append(index)
    return [(index, places[item].pop()) for index, item in enumerate(old) if places.get(item)]


def _in_order(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most pairs that do not cross each other: a longest increasing subsequence."""
    ends: list[int] = []  # for each length, the lowest new index at which a chain ends
    lengths = []
    for _, index in pairs:
        length = bisect_left(ends, index)
        ends[length : length + 1] = [index]
        lengths.append(length + 1)
    chain: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(chain):
            chain.append(pair)
    return chain[::-1]
