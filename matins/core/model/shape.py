"""The shape of a model, without its rules for input. So a stricter rule, or a new default, changes no stored record."""

from functools import reduce
from operator import or_
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, Field, PlainSerializer, PlainValidator, create_model
from pydantic.fields import FieldInfo


def shape_of(model: type[BaseModel], base: type[BaseModel]) -> type[BaseModel]:
    fields: dict[str, Any] = {name: _field(field) for name, field in model.model_fields.items()}
    return create_model(f"Stored{model.__name__}", __base__=base, **fields)


def _field(field: FieldInfo) -> tuple[Any, Any]:
    """Only None and empty collections are left out of a stored record, so that is what a missing one means."""
    kind = _plain(field.rebuild_annotation())
    if NoneType in get_args(kind) and get_origin(kind) in (Union, UnionType):
        return kind, None
    if get_origin(kind) in (list, dict):
        return kind, Field(default_factory=get_origin(kind))
    return kind, field.default  # for a field that is newer than the record


def _plain(kind: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        spellings = [each for each in arguments[1:] if isinstance(each, PlainValidator | PlainSerializer)]
        return Annotated[(_plain(arguments[0]), *spellings)] if spellings else _plain(arguments[0])
    if origin is Literal:
        return str
    if origin in (Union, UnionType):
        return reduce(or_, map(_plain, arguments))
    return origin[tuple(map(_plain, arguments))] if origin in (list, dict) else kind
