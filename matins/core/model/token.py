"""A token: what its holder may do over HTTP."""

import secrets
from hashlib import sha256
from typing import Literal

from matins.core.model.base import Model
from matins.core.model.time import Moment

Scope = Literal["read", "schedule", "admin"]  # each includes those before it


class Token(Model):
    id: str
    name: str
    scope: Scope
    created_at: Moment


def new_secret(kind: str) -> str:
    """The prefix lets a secret scanner know it."""
    return f"matins_{kind}_{secrets.token_hex(24)}"


def digest(secret: str) -> str:
    """A secret is random and long, so a fast hash is enough."""
    return sha256(secret.encode(errors="replace")).hexdigest()
