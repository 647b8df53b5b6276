"""What all models share: immutability, and validation errors that a person can act on."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import cache
from typing import Annotated, Any, TypeVar, get_args, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, SkipValidation, ValidationError

_T = TypeVar("_T")
_M = TypeVar("_M", bound=BaseModel)


class Model(BaseModel):
    # Schemas are built on first use: a command pays only for the models that it touches.
    model_config = ConfigDict(frozen=True, defer_build=True)


# For a stored record's Literal, to which a later release may add values.
Extensible = Annotated[_T, SkipValidation]


def construct_unchecked(model: type[_M], fields: dict[str, Any]) -> _M:
    """From every field's value, each checked already. Ten times as fast as `model_construct`."""
    return _blank(model).model_copy(update=fields)  # type: ignore[return-value]


@cache
def _blank(model: type[BaseModel]) -> BaseModel:
    empty: dict[str, Any] = dict.fromkeys(model.model_fields)
    return model.model_construct(**empty)


def quoted(text: object, limit: int = 60) -> str:
    """Someone's input, made short and safe to print."""
    shown = str(text)
    return repr(shown if len(shown) <= limit else shown[:limit] + "…")


def did_you_mean(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """A suggestion to append to a sentence, or nothing."""
    by_folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word[:100].casefold(), by_folded, n=1, cutoff=cutoff)
    return f" Did you mean {by_folded[close[0]]!r}?" if close else ""


def well_formed(text: str) -> str:
    """`text` with lone surrogates replaced, so that it can be encoded."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def check_text(text: str) -> str:
    if "\0" in text:
        raise ValueError("it holds a NUL character; remove it")
    if well_formed(text) != text:
        raise ValueError("it holds bytes that are not UTF-8; retype it")
    return text


Text = Annotated[str, AfterValidator(check_text)]


def at_most(limit: int) -> AfterValidator:
    """Refuse text of more than `limit` bytes."""

    def check(text: str) -> str:
        if len(text) > limit or len(text.encode()) > limit:
            raise ValueError(f"it is longer than the limit of {limit // 1000} kB; shorten it")
        return text

    return AfterValidator(check)


def _split(value: object) -> object:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = ",".join(value)
    if not isinstance(value, str):
        return value
    return [item for part in value.strip("[] ").split(",") if (item := part.strip("\"' "))]


# Lets a list be written `a, b` or `["a", "b"]`, as it must be in a flag or an environment variable.
CommaSeparated = BeforeValidator(_split)


def explain(error: ValidationError, model: type[BaseModel], where: Callable[[str], str] = str) -> str:
    """The problems, one a line. Values are left out, since any of them may be a secret."""
    lines = []
    for problem in error.errors(include_input=False, include_url=False):
        path = [part for part in problem["loc"] if isinstance(part, str) and part != "[key]"]
        place = where(".".join(path))
        if problem["type"] == "extra_forbidden":
            lines.append(f"{place} is not known.{_suggest_key(model, path)}")
            continue
        message = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        message = message.replace("Field required", "it is missing")
        if problem["type"] == "model_type":
            message = "it should be a table of keys, not one value"
        lines.append(f"{place}: {message}" if path else message)
    return "\n".join(dict.fromkeys(lines))


def sections(model: type[BaseModel]) -> dict[str, type[BaseModel]]:
    """The fields of `model` that are models themselves."""
    return {
        name: kind
        for name, field in model.model_fields.items()
        for kind in (field.annotation, *get_args(field.annotation))
        if isinstance(kind, type) and issubclass(kind, BaseModel) and get_origin(field.annotation) is not dict
    }


def _all_keys(model: type[BaseModel]) -> list[str]:
    inner = [f"{name}.{key}" for name, section in sections(model).items() for key in _all_keys(section)]
    return [*model.model_fields, *inner]


def _suggest_key(model: type[BaseModel], path: list[str]) -> str:
    keys, parent = _all_keys(model), ".".join(path[:-1])
    siblings = [key.rpartition(".")[2] for key in keys if key.rpartition(".")[0] == parent]
    elsewhere = [key for key in keys if key.rpartition(".")[2] == path[-1]]
    if elsewhere:
        return f" Did you mean {' or '.join(map(repr, elsewhere[:3]))}?"
    return did_you_mean(path[-1], siblings) or (f" Choose from: {', '.join(siblings)}." if siblings else "")
