"""Checks of the arguments that many of the client's methods take."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import TypeVar, get_args

from matins.core.errors import InputError
from matins.core.model.base import quoted, well_formed
from matins.core.model.values import check_tag

_T = TypeVar("_T")
Tags = str | Sequence[str] | None


def reference(value: object) -> str:
    """An id or a name as it was given, or a record's id."""
    text = getattr(value, "id", value)
    if not isinstance(text, str):
        raise InputError(f"Expected an id or a name as text, not {type(value).__name__}.")
    return well_formed(text).strip()


def checked(check: Callable[[str], str], value: object, field: str) -> str:
    try:
        return check(reference(value))
    except ValueError as error:
        raise InputError(f"{field}: {error}", field=field) from None


def tags_in(tag: Tags) -> list[str]:
    """A job must have them all."""
    typed = [tag] if isinstance(tag, str) else tag or []
    return [checked(check_tag, each, "tag") for text in typed for each in reference(text).split(",")]


def check_state(state: str | None, kind: object) -> None:
    if state is not None and state not in get_args(kind):
        raise InputError(f"{quoted(state)} is not a state. Choose from: {', '.join(get_args(kind))}.")


def first(records: Iterable[_T], limit: int | None) -> list[_T]:
    if limit is not None and limit < 1:
        raise InputError("The limit should be 1 or more.")
    return list(islice(records, limit and min(limit, 2**31)))


def encoded_args(args: object) -> str | None:
    """A run's own keyword arguments, as JSON."""
    if not args:
        return None
    if not isinstance(args, Mapping):
        raise InputError("args: give keyword arguments, as a dict.", field="args")
    try:
        encoded = json.dumps(dict(args), allow_nan=False)
        cause = "they have over 1 MiB" if len(encoded) > 1 << 20 else ""
        if not cause and json.loads(encoded) != args:
            cause = "as JSON they would not stay the same: keys must be text, and tuples lists"
    except (TypeError, ValueError, RecursionError) as error:
        cause = str(error)
    if cause:
        raise InputError(f"args: {cause}. Give a dict of JSON values, such as a row's id.", field="args")
    return encoded
