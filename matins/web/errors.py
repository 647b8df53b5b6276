"""How a refusal looks: JSON for a program, and a page for a person."""

import re
from collections.abc import Callable, Mapping

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException

from matins.core import errors
from matins.core.model.base import Model, well_formed
from matins.core.model.secrets import mask_text
from matins.web.guard import is_for_programs

ErrorPage = Callable[[Request, int, str, Mapping[str, str]], Response]

_STATUSES = {
    errors.ForbiddenError: 403,
    errors.InputError: 400,
    errors.NotFoundError: 404,
    errors.BusyError: 429,
    errors.StoreUnavailableError: 503,
    errors.FileStoreError: 503,
}


class Problem(Model):
    error: str
    field: str | None = None


def status_of(error: Exception) -> int:
    if isinstance(error, HTTPException):
        return error.status_code
    if isinstance(error, RequestValidationError):
        return 400
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 409)


def refusal(request: Request, error: Exception, page: ErrorPage | None = None) -> Response:
    """`page` draws it for a person."""
    status, problem = status_of(error), _problem(error)
    # Where the store is, is not for a stranger to learn.
    if status == 503 and not hasattr(request.state, "token"):
        problem = Problem(error="The store cannot be used. `matins doctor` says why.")
    headers = dict(getattr(error, "headers", None) or {}) | (
        {"www-authenticate": "Bearer"} if status == 401 else {}
    )
    if page and not is_for_programs(request):
        return page(request, status, problem.error, headers)
    if status == 401 and re.match(r"/api/jobs\b", request.scope["path"]):  # as Hermes Agent's clients expect
        said = {"message": problem.error, "type": "invalid_request_error", "code": "invalid_api_key"}
        return JSONResponse({"error": said}, status, headers)
    return JSONResponse(problem.model_dump(exclude_none=True), status, headers)


def _problem(error: Exception) -> Problem:
    message, field = str(getattr(error, "detail", error)), getattr(error, "field", None)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]  # its input is left out, since that may be a secret
        field = next((part for part in first["loc"][1:] if isinstance(part, str)), "body")
        message = first["msg"].replace("Input should", "it should").replace("Field required", "it is missing")
        message = "it should be a JSON object, sent as application/json" if field == "body" else message
    if field and not message.startswith(field):
        message = f"{field}: {message}"
    return Problem(error=mask_text(well_formed(message)), field=field and well_formed(field))
