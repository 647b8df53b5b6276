"""The dashboard. It is rendered here, works without JavaScript, and loads nothing from another site."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.staticfiles import StaticFiles

from matins.web.dashboard import actions, editor, session, views

static_files = StaticFiles(directory=Path(__file__).with_name("static"))

router = APIRouter(include_in_schema=False)
for module in (session, editor, views, actions):  # the editor's /jobs/new comes before /jobs/{job}
    router.include_router(module.router)
