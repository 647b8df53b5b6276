"""The Celery app, for `celery -A matins worker` and for Flower. Only this package imports Celery and kombu.

Celery carries ids, runs the pools and feeds Flower. Losing or repeating a message changes nothing.
"""

import sys
from typing import Any

from matins.core.distribution import require_full
from matins.core.errors import NotInstalledError

__all__ = ["app"]

app: Any


def __getattr__(name: str) -> Any:
    # Built on first use, so that importing this module reads no settings and starts no store.
    if name != "app":
        raise AttributeError(f"module 'matins.celery' has no attribute {name!r}")
    try:
        require_full("The Celery app")
    except NotInstalledError as error:
        sys.exit(f"Error: {error}")  # Celery would bury an exception in a traceback
    from matins.celery.wiring import standalone_app

    return standalone_app()
