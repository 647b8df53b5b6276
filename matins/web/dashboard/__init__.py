"""The dashboard. It is rendered here, works without JavaScript, and loads nothing from another site."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.staticfiles import StaticFiles

from matins.web.dashboard import actions, editor, job_pages, limits, run_pages, session, views

static_files = StaticFiles(directory=Path(__file__).with_name("static"))

router = APIRouter(include_in_schema=False)
# The editor's /jobs/new comes before /jobs/{job}.
for module in (session, editor, job_pages, run_pages, views, limits, actions):
    router.include_router(module.router)
