"""What a job knows about its own run: `context.get("MATINS_RUN_ID")`."""

from matins.core.run_context import get, origin

__all__ = ["get", "origin"]
