"""Connections to Redis, and what its failures mean to a user."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import redis
from redis import exceptions
from redis.sentinel import MasterNotFoundError

from matins.core.errors import InputError, MatinsError, StoreFullError, StoreUnavailableError
from matins.core.model.mishap import MAKE_ROOM
from matins.core.model.secrets import mask_text
from matins.core.settings.redis_url import Sentinels, sentinels_in

TIMEOUT = 3.0  # seconds

# Replies of a server that is up, but cannot take our writes for now.
_PASSING = ("BUSY", "MISCONF", "MASTERDOWN", "READONLY", "LOADING")


def connect(url: str) -> redis.Redis:
    try:
        # Callers retry, not the library: they know which calls are worth waiting for.
        limits: dict[str, Any] = {
            "socket_timeout": TIMEOUT,
            "socket_connect_timeout": TIMEOUT,
            "max_connections": 20_000,
        }
        if sentinels := sentinels_in(url):
            client = _through(sentinels, limits)
        else:
            client = redis.Redis.from_url(url, **limits)
        pool = client.connection_pool
        pool.connection_class(**pool.connection_kwargs)  # not connected: only to try the URL's options
        return client
    except (ValueError, TypeError, exceptions.RedisError) as error:
        raise InputError(f"The Redis URL cannot be used: {error}. Check MATINS_REDIS_URL.") from None


def url_options(url: str) -> dict[str, Any]:
    return dict(redis.connection.parse_url(url))  # type: ignore[no-untyped-call]


def sentinel_options(sentinels: Sentinels) -> dict[str, Any]:
    """How to reach the sentinels themselves. One that is silent is soon passed over for the next."""
    tls = {name: value for name, value in url_options(sentinels.url).items() if name.startswith("ssl_")}
    timeouts = dict.fromkeys(("socket_timeout", "socket_connect_timeout"), 1.0)
    return {**sentinels.login, **tls, **timeouts, "ssl": sentinels.url.startswith("rediss:"), "retry": None}


def _through(sentinels: Sentinels, limits: dict[str, Any]) -> redis.Redis:
    options = limits | url_options(sentinels.url)
    del options["host"]
    options["ssl"] = options.pop("connection_class", None) is not None
    finder = redis.Sentinel(sentinels.nodes, sentinel_kwargs=sentinel_options(sentinels))
    primary: redis.Redis = finder.master_for(sentinels.service, **options)
    return primary


@contextmanager
def translated(url: str) -> Iterator[None]:
    try:
        yield
    except exceptions.RedisError as error:
        raise _translate(error, mask_text(url)) from error


def _translate(error: exceptions.RedisError, where: str) -> MatinsError:
    cause = str(error).rstrip(".")
    if isinstance(error, exceptions.AuthenticationError | exceptions.NoPermissionError):
        return StoreUnavailableError(
            f"The store at {where} refused us: {cause}. Check the user and password in MATINS_REDIS_URL."
        )
    if found := re.search(r"certificate verify failed: (.*?)\.? \(_ssl", cause):
        return StoreUnavailableError(
            _bad_certificate(found[1], where, isinstance(error, MasterNotFoundError))
        )
    if isinstance(error, MasterNotFoundError):
        return StoreUnavailableError(
            f"No sentinel at {where} names a primary. If no failover is under way, check the hosts, "
            "the service's name and sentinel_password in MATINS_REDIS_URL."
        )
    refused = isinstance(error, exceptions.ResponseError)
    if isinstance(error, exceptions.ClusterError | exceptions.AskError) or (
        refused and ("cluster" in cause.lower() or "same slot" in cause)  # as Redis 8 words it
    ):
        return InputError(
            f"The store at {where} is a Redis Cluster, which Matins cannot use: a transition changes keys of many "
            "slots in one script, and Celery's transport has no cluster support. Use a single primary."
        )
    if isinstance(error, exceptions.OutOfMemoryError):
        return StoreFullError(
            f"The store at {where} is full, so no job can be added and no run starts. {MAKE_ROOM}"
        )
    if cause.startswith("NOREPLICAS"):
        return StoreUnavailableError(
            f"The store at {where} takes no writes, because it has too few replicas, so no run can start. "
            "Bring them back, or lower its min-replicas-to-write."
        )
    if isinstance(error, exceptions.ReadOnlyError | exceptions.MasterDownError) or cause.startswith(_PASSING):
        return StoreUnavailableError(f"The store at {where} takes no writes just now: {cause}.")
    if not refused:
        return StoreUnavailableError(
            f"Cannot reach the store at {where}: {cause}. Start it, or check MATINS_REDIS_URL."
        )
    return MatinsError(f"The store at {where} refused a request: {cause}.")


def _bad_certificate(cause: str, where: str, of_sentinel: bool) -> str:
    whose = "A sentinel" if of_sentinel else "The store"
    if "mismatch" not in cause:
        fix = "Renew it if it has expired, or name its authority with ?ssl_ca_certs=FILE in MATINS_REDIS_URL."
    elif "+sentinel:" in where and not of_sentinel:
        fix = (
            "That is the address that the sentinels give for the primary. Have them give its name, with "
            "resolve-hostnames and announce-hostnames; or add that address to the certificate; or add "
            "ssl_check_hostname=false to MATINS_REDIS_URL."
        )
    else:
        fix = "In MATINS_REDIS_URL, use a name that the certificate has."
    return f"{whose} at {where} has a TLS certificate that was refused: {cause}. {fix}"
