"""Rewrites a JSON record without losing what a later release put in it."""

import json
from typing import Any


def rewritten(stored: dict[str, Any], before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """`stored`, with the changes that lead from `before`, which is what we read of it, to `after`.

    A value that has not changed stays as it was stored, and so keeps unknown fields inside it too.
    """
    changed = {
        name: value
        for name, value in after.items()
        if name not in stored or not _same(before.get(name), value)
    }
    return {name: value for name, value in stored.items() if name in after or name not in before} | changed


def dumps(record: object) -> str:
    return json.dumps(record, ensure_ascii=False, separators=(",", ":"))


def _same(one: object, other: object) -> bool:
    return dumps(one) == dumps(other)  # to Python, 1 and True are equal
