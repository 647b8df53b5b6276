"""How a refusal looks: JSON for a program, and a page for a person."""

import re

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException

from matins import errors
from matins.model.base import Model, well_formed
from matins.model.secrets import mask_urls
from matins.web.guard import is_for_programs

_STATUSES = {
    errors.ForbiddenError: 403,
    errors.InputError: 400,
    errors.NotFoundError: 404,
    errors.BusyError: 429,
    errors.StoreUnavailableError: 503,
}


class Problem(Model):
    error: str
    field: str | None = None


def install(app: FastAPI) -> None:
    for kind in (errors.MatinsError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, refusal)


def status_of(error: Exception) -> int:
    if isinstance(error, HTTPException):
        return error.status_code
    if isinstance(error, RequestValidationError):
        return 400
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 409)


def refusal(request: Request, error: Exception) -> Response:
    status, problem = status_of(error), _problem(error)
    # Where the store is, is not for a stranger to learn.
    if status == 503 and not hasattr(request.state, "token"):
        problem = Problem(error="The store cannot be used. `matins doctor` says why.")
    headers = dict(getattr(error, "headers", None) or {}) | (
        {"www-authenticate": "Bearer"} if status == 401 else {}
    )
    if isinstance(request.app, FastAPI) and not is_for_programs(request):
        from matins.web.dashboard.rendering import error_page

        return error_page(request, status, problem.error, headers)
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
    return Problem(error=mask_urls(well_formed(message)), field=field and well_formed(field))
