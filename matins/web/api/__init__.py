"""Matins' own API."""

from fastapi import APIRouter

from matins.web.api import deliveries, jobs, limits, questions, runs, streams, system
from matins.web.api.common import DOCUMENTED

router = APIRouter(prefix="/api/v1", **DOCUMENTED)
for module in (jobs, runs, questions, deliveries, limits, streams, system):
    router.include_router(module.router, tags=[module.__name__.rpartition(".")[2]])
