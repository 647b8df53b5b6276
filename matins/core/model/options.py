"""A job's fields as a surface offers them: as flags, form fields or a JSON Schema."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, WrapValidator, create_model

from matins.core.errors import InputError
from matins.core.model.job import BOOKKEEPING, JobSpec
from matins.core.model.time import format_duration, millis

Shape = Literal["text", "switch", "list", "pairs", "json"]
TYPED = ("args", "task_options")  # pairs that may be written NAME:=JSON

_UNCHECKED = WrapValidator(
    lambda value, _: value
)  # pydantic 2.9 cannot describe a model under SkipValidation


@dataclass(frozen=True, slots=True)
class Option:
    name: str
    description: str
    shape: Shape
    choices: list[str]
    default: str | None  # only one that reads as a word


@cache
def options() -> dict[str, Option]:
    return {name: _option(name) for name in JobSpec.model_fields if name not in BOOKKEEPING}


def options_model(title: str) -> type[BaseModel]:
    """A model that describes `add`'s arguments and checks nothing: the client does that, with better messages."""
    fields: dict[str, Any] = {}
    for name, option in options().items():
        kind = JobSpec.model_fields[name].rebuild_annotation() | None
        kind = kind | str if option.shape in ("list", "json") or name == "origin" else kind
        kind = kind | list[str] if name in ("schedule", "quiet_hours") else kind
        fields[name] = (Annotated[kind, _UNCHECKED], Field(None, description=option.description))
    fields["paused"] = (
        Annotated[bool | None, _UNCHECKED],
        Field(None, description="Do not fire until it is resumed."),
    )
    config = ConfigDict(extra="allow", json_schema_extra={"additionalProperties": False})
    return create_model(title, __config__=config, **fields)


def typed_argument(name: str, value: str) -> tuple[str, object]:
    """From the two sides of the = in NAME:=JSON."""
    try:
        return name.removesuffix(":"), json.loads(value)
    except (ValueError, RecursionError):
        cause = f"What follows {name}= is not JSON. Write it like count:=3 or ids:='[1, 2]'; for text, use = alone."
        raise InputError(cause, field="args") from None


def _option(name: str) -> Option:
    field = JobSpec.model_fields[name]
    kinds = list(_kinds(field.annotation))
    origins = [get_origin(kind) for kind in kinds]
    default = (
        format_duration(millis(field.default)) if isinstance(field.default, timedelta) else field.default
    )
    shape: Shape = (
        "switch" if bool in kinds else "list" if list in origins else "pairs" if dict in origins else "text"
    )
    return Option(
        name,
        field.description or "",
        "json" if name == "task_args" else shape,
        [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)],
        default if isinstance(default, str) else None,
    )


def _kinds(annotation: Any) -> Iterator[Any]:
    """The types that a field may have."""
    if get_origin(annotation) is Annotated:
        yield from _kinds(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, UnionType):
        yield from (kind for each in get_args(annotation) for kind in _kinds(each))
    else:
        yield annotation
