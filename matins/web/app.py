"""Puts the routes together, behind the guard."""

from importlib.metadata import version

from fastapi import FastAPI
from starlette.types import ASGIApp

from matins.client import Matins
from matins.client.access import Access
from matins.web import api, dashboard, errors, hermes, monitoring
from matins.web.guard import Guard


def create_app(client: Matins, access: Access) -> ASGIApp:
    # No documentation pages: they would load their scripts from another site.
    app = FastAPI(
        title="Matins",
        version=version("matins"),
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.client, app.state.access = client, access
    for router in (api.router, hermes.router, monitoring.router, dashboard.router):
        app.include_router(router)
    app.mount("/static", dashboard.static_files)
    errors.install(app)
    return Guard(app, access, client._backend.settings.web, errors.refusal)
