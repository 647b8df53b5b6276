"""Kinds of value that several settings share."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, ConfigDict, SecretStr

from matins.errors import InputError
from matins.model.base import Model, Text
from matins.schedule.zones import zone_name


class Section(Model):
    model_config = ConfigDict(extra="forbid")


def check_url(url: str, schemes: tuple[str, ...], example: str) -> str:
    try:
        parts = urlsplit(url)
        placed = (
            parts.path
            if parts.scheme == "unix"
            else parts.port != 0 and (parts.hostname or "").encode("idna")
        )
    except ValueError:
        raise ValueError(
            f"its host or port cannot be read; write it like {example}, and percent-encode any password"
        ) from None
    if parts.scheme not in schemes or not placed or not url.isprintable() or " " in url:
        raise ValueError(f"it is not a URL of the right kind; write it like {example}")
    return url


def _check_redis_url(secret: SecretStr) -> SecretStr:
    url = check_url(secret.get_secret_value().strip(), ("redis", "rediss", "unix"), "redis://host:6379/0")
    parts = urlsplit(url)
    if parts.scheme != "unix" and not (parts.path.strip("/") or "0").isdecimal():
        raise ValueError("its path should be a database number, as in redis://host:6379/0")
    return SecretStr(url)


def secret_url(*schemes: str) -> AfterValidator:
    example = f"{schemes[0]}://host"
    return AfterValidator(lambda url: SecretStr(check_url(url.get_secret_value().strip(), schemes, example)))


def _check_zone(name: str) -> str:
    try:
        return zone_name(name)
    except InputError as error:
        raise ValueError(str(error)) from None


def _check_http_url(url: str) -> str:
    return check_url(url.strip(), ("http", "https"), "https://host/path")


Zone = Annotated[Text, AfterValidator(_check_zone)]
HttpUrl = Annotated[Text, AfterValidator(_check_http_url)]
RedisUrl = Annotated[SecretStr, AfterValidator(_check_redis_url)]
