"""The URL of a Redis, or of the sentinels that know which server is its primary."""

from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from pydantic import AfterValidator, SecretStr

from matins.core.model.values import check_url

_SUFFIX = "+sentinel"
_EXAMPLE = "redis+sentinel://host1:26379,host2:26379/SERVICE/0"


@dataclass(frozen=True, slots=True)
class Sentinels:
    nodes: list[tuple[str, int]]
    service: str
    login: dict[str, str] = field(repr=False)  # the sentinels' own
    url: str = field(repr=False)  # the primary's login, database and options; its host means nothing


def sentinels_in(url: str) -> Sentinels | None:
    scheme, _, rest = url.partition("://")
    if not scheme.endswith(_SUFFIX):
        return None
    netloc, _, tail = rest.partition("/")
    login, at, hosts = netloc.rpartition("@")
    path, _, query = tail.partition("?")
    service, _, database = path.partition("/")
    if not service:
        raise ValueError(f"its path should name the service that the sentinels watch, as in {_EXAMPLE}")
    places = [urlsplit(check_url(f"redis://{host}", ("redis",), _EXAMPLE)) for host in hosts.split(",")]
    options = dict(parse_qsl(query))
    own = {
        name: options.pop(key) for name in ("username", "password") if (key := f"sentinel_{name}") in options
    }
    return Sentinels(
        [(place.hostname or "", place.port or 26_379) for place in places],
        unquote(service),
        own,
        f"{scheme.removesuffix(_SUFFIX)}://{login}{at}primary/{database}?{urlencode(options)}",
    )


def _check(secret: SecretStr) -> SecretStr:
    url = secret.get_secret_value().strip()
    if url.startswith("sentinel:"):
        raise ValueError(f"write a Sentinel URL like {_EXAMPLE}")
    sentinels = sentinels_in(url)
    parts = urlsplit(
        check_url(sentinels.url if sentinels else url, ("redis", "rediss", "unix"), "redis://host:6379/0")
    )
    if parts.scheme != "unix" and not (parts.path.strip("/") or "0").isdecimal():
        raise ValueError("its path should end in a database number, as in redis://host:6379/0")
    return SecretStr(url)


RedisUrl = Annotated[SecretStr, AfterValidator(_check)]
