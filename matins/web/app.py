"""Puts the routes together, behind the guard."""

from functools import partial
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from matins.client.internal import Client
from matins.core.errors import MatinsError
from matins.core.settings.web import Web
from matins.web import api, dashboard, errors, files, hermes, links, monitoring, pings
from matins.web.caller import check_scope
from matins.web.dashboard.rendering import error_page
from matins.web.guard import Guard


def create_app(client: Client, settings: Web) -> ASGIApp:
    # No documentation pages: they would load their scripts from another site.
    app = FastAPI(
        title="Matins",
        version=version("matins"),
        dependencies=[Depends(check_scope)],
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.client, app.state.access = client, client.access
    app.state.guesses = links.Guesses()
    for router in (
        api.router,
        hermes.router,
        monitoring.router,
        pings.router,
        links.router,
        files.router,
        dashboard.router,
    ):
        app.include_router(router)
    app.mount("/static", dashboard.static_files)
    refusal = partial(errors.refusal, page=error_page)
    for kind in (MatinsError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, refusal)
    return Guard(app, client.access, settings, refusal)
