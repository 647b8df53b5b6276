"""What the API's routes share."""

import inspect
import json
from contextlib import suppress
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Header, Query, Request, Response
from fastapi.security import HTTPBearer
from pydantic import ConfigDict, model_validator

from matins.client.pages import Page, PageRequest
from matins.core.errors import InputError
from matins.core.model.base import Model
from matins.web.errors import Problem
from matins.web.origin_headers import HEADERS

_T = TypeVar("_T")

# These describe the routes. It is the guard that checks the token, and `Caller` that reads the headers.
DOCUMENTED: dict[str, Any] = {
    "dependencies": [Depends(HTTPBearer(auto_error=False))],
    "responses": {
        "4XX": {"model": Problem, "description": "It was refused, and nothing was changed."},
        503: {"model": Problem, "description": "The store cannot be reached."},
    },
}
BRIDGED = {"parameters": [{"name": name, "in": "header", "schema": {"type": "string"}} for name in HEADERS]}

Key = Annotated[
    str | None,
    Header(alias="Idempotency-Key", max_length=255, description="A repeat gives the first request's record."),
]
AnyJob = Annotated[str | None, Query(description="Only this job's: an id or a name.")]
Tag = Annotated[
    list[str] | None, Query(max_length=20, description="Only of jobs that have each of these tags.")
]
AnyTenant = Annotated[str | None, Query(description="Only this tenant's.")]


class OptionalBody(Model):
    """For a route that was released with no body, and so took any. One is refused only if it names a field."""

    model_config = ConfigDict(defer_build=False)

    @model_validator(mode="before")
    @classmethod
    def _read_anything(cls, body: object) -> object:
        if isinstance(body, bytes):  # it was not sent as application/json
            with suppress(ValueError, RecursionError):
                body = json.loads(body)
        return body if isinstance(body, dict) or any(name in str(body) for name in cls.model_fields) else {}


class Paging:
    def __init__(self, request: Request, response: Response, window: PageRequest) -> None:
        self._request, self._response, self.window = request, response, window

    def items(self, page: Page[_T]) -> list[_T]:
        if page.cursor:
            following = self._request.url.include_query_params(cursor=page.cursor)
            self._response.headers["link"] = f'<{following.path}?{following.query}>; rel="next"'
            self._response.headers["x-next-cursor"] = page.cursor
        return page.items


async def _paging(
    request: Request,
    response: Response,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    cursor: Annotated[str | None, Query(description="The last page's X-Next-Cursor header.")] = None,
) -> Paging:
    known = {"limit", "cursor", *inspect.signature(request.scope["endpoint"]).parameters} - {
        "caller",
        "paging",
    }
    # A mistyped filter must not pass for one that all records meet.
    for name in request.query_params.keys() - known:
        raise InputError(
            f"this list has no such filter. Choose from: {', '.join(sorted(known))}.", field=name[:50]
        )
    return Paging(request, response, PageRequest(limit, cursor))


Paged = Annotated[Paging, Depends(_paging)]
