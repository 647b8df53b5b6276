"""Matins: cron for AI agents and scripts that you always hear back from.

The names in `__all__` and the modules `matins.context` and `matins.plugins` are
the public Python API. The rest is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from matins import context
from matins.core.errors import ConflictError, InputError, MatinsError, NotFoundError, StoreUnavailableError

if TYPE_CHECKING:
    from matins.client import Matins
    from matins.core.model.entry import Entry, Letter
    from matins.core.model.incident import Incident
    from matins.core.model.job import Job
    from matins.core.model.run import Output, Run

__all__ = [
    "ConflictError",
    "Entry",
    "Incident",
    "InputError",
    "Job",
    "Letter",
    "Matins",
    "MatinsError",
    "NotFoundError",
    "Output",
    "Run",
    "StoreUnavailableError",
    "context",
]

# Loaded on first use, so that a job which only reads `matins.context` starts quickly.
_LAZY = {
    "Entry": "matins.core.model.entry",
    "Incident": "matins.core.model.incident",
    "Job": "matins.core.model.job",
    "Letter": "matins.core.model.entry",
    "Matins": "matins.client",
    "Output": "matins.core.model.run",
    "Run": "matins.core.model.run",
}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module 'matins' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
