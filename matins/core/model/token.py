"""A token: what its holder may do over HTTP."""

import re
import secrets
from hashlib import sha256
from typing import Literal

from pydantic import Field

from matins.core.model.base import Model, quoted
from matins.core.model.time import Moment

Scope = Literal["read", "schedule", "admin"]  # each includes those before it


class Token(Model):
    id: str
    name: str
    scope: Scope
    created_at: Moment
    tenant: str | None = Field(None, description="It sees and touches only this tenant's records.")
    allow_call: list[str] = Field([], description="Patterns of the only functions that it may schedule.")
    workdir: str | None = Field(None, description="Where those are imported from.")
    interpreter: str | None = Field(None, description="The Python that runs them.")

    @property
    def is_trusted(self) -> bool:
        """It may have any code run."""
        return self.scope == "admin"

    @property
    def is_owner(self) -> bool:
        """It may change the installation, and not only jobs."""
        return self.is_trusted and not self.tenant


def check_pattern(pattern: str) -> str:
    if not re.fullmatch(r"(?=.{0,200}$)\w+[\w.*]*:[\w.*]+|\w+[\w.]*\*", pattern) or pattern.count("*") > 3:
        raise ValueError(f"{quoted(pattern)} is not a pattern; write it like reports:build or 'reports.*:*'")
    return pattern if ":" in pattern else f"{pattern}:*"


def matches(pattern: str, call: str) -> bool:
    """A * matches no private name, and in the function no dot: `os.system` is an attribute of many a module."""
    module, function = (re.escape(each).split(r"\*") for each in pattern.split(":"))
    is_private = "*" in pattern and re.search(r"(^|[.:])_", call)
    return not is_private and bool(re.fullmatch(r"[\w.]*".join(module) + ":" + r"\w*".join(function), call))


def new_secret(kind: str) -> str:
    """The prefix lets a secret scanner know it."""
    return f"matins_{kind}_{secrets.token_hex(24)}"


def digest(secret: str) -> str:
    """A secret is random and long, so a fast hash is enough."""
    return sha256(secret.encode(errors="replace")).hexdigest()
