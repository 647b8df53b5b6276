"""The `[platforms.*]` sections."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from matins.settings.values import Section


def _check_signing_secret(secret: SecretStr) -> SecretStr:
    key = secret.get_secret_value().removeprefix("whsec_")
    if not re.fullmatch(r"[A-Za-z0-9+/]{2,}={0,2}", key) or len(key.rstrip("=")) % 4 == 1:
        raise ValueError("it should be whsec_ and then base64, such as `openssl rand -base64 32` prints")
    return secret


class Webhook(Section):
    secret: Annotated[SecretStr, AfterValidator(_check_signing_secret)] | None = Field(
        None,
        description="Signs webhooks. Default: made once per store; `matins secret webhook` prints it.",
        examples=["whsec_..."],
    )


class Platforms(Section):
    webhook: Webhook = Field(default_factory=Webhook)
