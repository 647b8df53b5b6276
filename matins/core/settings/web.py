"""The `[web]` section."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr
from pydantic_settings import NoDecode

from matins.core.model.base import CommaSeparated, Text
from matins.core.model.values import Filled, HttpUrl
from matins.core.settings.values import Section


def _check_token(secret: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]{1,500}", secret.get_secret_value()):
        raise ValueError(
            "use up to 500 ASCII characters and no space, such as those of `openssl rand -hex 24`"
        )
    return secret


class Web(Section):
    host: Filled = Field("127.0.0.1", description="The address to listen on. Matins itself speaks no TLS.")
    port: int = Field(8642, ge=0, le=65_535, description="0 takes any that is free.")
    token: Annotated[SecretStr, AfterValidator(_check_token)] | None = Field(
        None,
        description="An admin's token. Default: made at first start, in web-token in the home folder.",
        examples=["..."],
    )
    url: HttpUrl | None = Field(
        None,
        description="Where people reach it, and so where links point. Default: where it listens.",
        examples=["https://matins.example.org"],
    )
    allowed_hosts: Annotated[list[Text], NoDecode, CommaSeparated] = Field(
        [], description="Names that a request's Host may have, besides localhost and that of url."
    )
    flower_url: HttpUrl = Field(
        "http://127.0.0.1:5555",
        description="Where Flower runs. The dashboard links to it only if this is set.",
    )

    @property
    def local_url(self) -> str:
        """Where this machine reaches it."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}"
