"""Connections to Redis, and what its failures mean to a user."""

from collections.abc import Iterator
from contextlib import contextmanager

import redis
from redis import exceptions

from matins.errors import InputError, MatinsError, StoreUnavailableError
from matins.model.secrets import mask_urls

TIMEOUT = 3.0  # seconds

# Replies of a server that is up, but cannot take our writes for now.
_PASSING = ("BUSY", "MISCONF", "NOREPLICAS", "MASTERDOWN", "OOM", "READONLY", "LOADING")


def connect(url: str) -> redis.Redis:
    try:
        # Callers retry, not the library: they know which calls are worth waiting for.
        client = redis.Redis.from_url(
            url, socket_timeout=TIMEOUT, socket_connect_timeout=TIMEOUT, max_connections=20_000
        )
        pool = client.connection_pool
        pool.connection_class(**pool.connection_kwargs)  # not connected: only to try the URL's options
        return client
    except (ValueError, TypeError, exceptions.RedisError) as error:
        raise InputError(f"The Redis URL cannot be used: {error}. Check MATINS_REDIS_URL.") from None


@contextmanager
def translated(url: str) -> Iterator[None]:
    try:
        yield
    except exceptions.RedisError as error:
        raise _translate(error, mask_urls(url)) from error


def _translate(error: exceptions.RedisError, where: str) -> MatinsError:
    cause = str(error).rstrip(".")
    if isinstance(error, exceptions.AuthenticationError | exceptions.NoPermissionError):
        return StoreUnavailableError(
            f"The store at {where} refused us: {cause}. Check the user and password in MATINS_REDIS_URL."
        )
    refused = isinstance(error, exceptions.ResponseError)
    if isinstance(error, exceptions.ClusterError | exceptions.AskError) or (
        refused and "cluster" in cause.lower()
    ):
        return InputError(
            f"The store at {where} is a Redis Cluster, which Matins cannot use: a transition changes keys of many "
            "slots in one script, and Celery's transport has no cluster support. Use a single primary."
        )
    if isinstance(error, exceptions.OutOfMemoryError):
        return StoreUnavailableError(f"The store at {where} is full. Raise its maxmemory, or remove jobs.")
    if isinstance(error, exceptions.ReadOnlyError | exceptions.MasterDownError) or cause.startswith(_PASSING):
        return StoreUnavailableError(f"The store at {where} takes no writes just now: {cause}.")
    if not refused:
        return StoreUnavailableError(
            f"Cannot reach the store at {where}: {cause}. Start it, or check MATINS_REDIS_URL."
        )
    return MatinsError(f"The store at {where} refused a request: {cause}.")
