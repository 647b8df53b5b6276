"""What the lists' filters share."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Query, Response

from matins.client.internal import Client
from matins.client.pages import Page
from matins.core.errors import InputError, NotFoundError
from matins.web.caller import Caller
from matins.web.dashboard import wording
from matins.web.dashboard.rendering import show
from matins.web.errors import status_of

Typed = Annotated[str, Query(max_length=200)]


def tags_typed(text: str) -> list[str]:
    return text.replace(",", " ").split()


def within(caller: Caller, tenant: str) -> Client:
    return caller.client.within(tenant.strip() or None)


def filtered_list(
    caller: Caller, template: str, read: Callable[[], dict[str, Any]], **values: Any
) -> Response:
    """A filter that is refused stays in its box, to be put right."""
    try:
        found, status = read() | {"refusal": None}, 200
    except (InputError, NotFoundError) as error:
        said = wording.about(error.field, str(error))
        refusal = f"{error.field.capitalize()}: {said}" if error.field else said
        found, status = {"found": Page([]), "refusal": refusal}, status_of(error)
    return show(caller, template, status, **values | found)
