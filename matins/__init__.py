"""Matins: cron for AI agents and scripts that you always hear back from.

The names in `__all__` and the modules `matins.context`, `matins.plugins`, `matins.pydantic_ai` and
`matins.testing` are the public Python API. The rest is private.
"""

TYPE_CHECKING = False  # as in `typing`, which takes longer to import than a step does to run
if TYPE_CHECKING:
    from matins import context
    from matins.client import Matins
    from matins.client.asynchronous import AsyncMatins
    from matins.core.declaring import job
    from matins.core.errors import (
        ConflictError,
        InputError,
        MatinsError,
        NotFoundError,
        StoreUnavailableError,
    )
    from matins.core.model.audit import AuditRecord
    from matins.core.model.entry import Entry, Letter
    from matins.core.model.file import File
    from matins.core.model.incident import Incident
    from matins.core.model.job import Job
    from matins.core.model.limits import Group, Tenant
    from matins.core.model.question import Question
    from matins.core.model.run import Output, Run
    from matins.core.model.stats import Stats
    from matins.core.model.step import Step
    from matins.core.steps.asking import ask
    from matins.core.steps.python import sleep, step

__all__ = [
    "AsyncMatins",
    "AuditRecord",
    "ConflictError",
    "Entry",
    "File",
    "Group",
    "Incident",
    "InputError",
    "Job",
    "Letter",
    "Matins",
    "MatinsError",
    "NotFoundError",
    "Output",
    "Question",
    "Run",
    "Stats",
    "Step",
    "StoreUnavailableError",
    "Tenant",
    "ask",
    "context",
    "job",
    "sleep",
    "step",
]

# Loaded on first use, so that a job's process starts quickly.
_MODULES = {
    "client": "Matins",
    "client.asynchronous": "AsyncMatins",
    "core.declaring": "job",
    "core.errors": "ConflictError InputError MatinsError NotFoundError StoreUnavailableError",
    "core.model.audit": "AuditRecord",
    "core.model.limits": "Group Tenant",
    "core.model.entry": "Entry Letter",
    "core.model.file": "File",
    "core.model.incident": "Incident",
    "core.model.job": "Job",
    "core.model.question": "Question",
    "core.model.run": "Output Run",
    "core.model.stats": "Stats",
    "core.model.step": "Step",
    "core.steps.asking": "ask",
    "core.steps.python": "sleep step",
}


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name == "context":
        return import_module("matins.context")
    for module, names in _MODULES.items():
        if name in names.split():
            return globals().setdefault(name, getattr(import_module(f"matins.{module}"), name))
    raise AttributeError(f"module 'matins' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
