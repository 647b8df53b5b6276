"""How kombu reaches Redis."""

import ssl
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from redis import ConnectionPool

from matins.store.connection import TIMEOUT

RUN_TASK = "matins.run"
DELIVER_TASK = "matins.deliver"


def broker_url(url: str) -> str:
    """kombu's spelling of a redis-py URL. kombu refuses query options that it does not know."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query))
    if parts.scheme == "unix":
        password = f":{query['password']}@" if "password" in query else ""
        login = f"{parts.netloc.rpartition('@')[0]}@" if "@" in parts.netloc else password
        return f"redis+socket://{login}{parts.path}?virtual_host={query.get('db', 0)}"
    return f"redis://{parts.netloc}/{query.get('db') or unquote(parts.path).strip('/') or 0}"


def tls_options(url: str) -> dict[str, Any] | None:
    """As redis-py reads them: certificates are checked unless the URL says otherwise."""
    if urlsplit(url).scheme != "rediss":
        return None
    given = {
        name: value
        for name, value in ConnectionPool.from_url(url).connection_kwargs.items()
        if name.startswith("ssl_")
    }
    return {"ssl_cert_reqs": ssl.CERT_REQUIRED, **given}


def transport_options(namespace: str) -> dict[str, Any]:
    return {
        "global_keyprefix": f"{namespace}:",
        # Leases own recovery, so nothing rests on kombu's visibility timeout or its bookkeeping.
        "ack_emulation": False,
        "priority_steps": [0],
        "socket_timeout": TIMEOUT,
        "socket_connect_timeout": TIMEOUT,
        "socket_keepalive": True,
        # A connection that went silent, as after a sleep or a failover, is dropped this soon.
        "health_check_interval": 2,
    }
