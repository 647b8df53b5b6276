"""How kombu reaches Redis."""

import ssl
from collections import UserDict
from typing import Any
from urllib.parse import quote, urlsplit

from matins.core.model.secrets import MASK
from matins.core.settings.redis_url import sentinels_in
from matins.store.connection import TIMEOUT, sentinel_options, url_options

# The store writes these names into its messages: see store/lua/shared/queues.lua.
RUN_TASK = "matins.run"
DELIVER_TASK = "matins.deliver"


def broker_url(url: str) -> str:
    """kombu's spelling of a redis-py URL. kombu refuses query options that it does not know."""
    sentinels = sentinels_in(url)
    options = url_options(sentinels.url if sentinels else url)
    user, password = (quote(options.get(name, ""), safe="") for name in ("username", "password"))
    login, database = f"{user}:{password}@".removeprefix(":@"), options.get("db", 0)
    if "path" in options:
        return f"redis+socket://{login}{urlsplit(url).path}?virtual_host={database}"
    nodes = sentinels.nodes if sentinels else [(options["host"], options.get("port", 6379))]
    return ";".join(
        f"{'sentinel' if sentinels else 'redis'}://{login}{f'[{host}]' if ':' in host else host}:{port}/{database}"
        for host, port in nodes
    )


def tls_options(url: str) -> dict[str, Any] | None:
    """As redis-py reads them: certificates are checked unless the URL says otherwise."""
    if not url.startswith("rediss"):
        return None
    sentinels = sentinels_in(url)
    options = url_options(sentinels.url if sentinels else url)
    given = {name: value for name, value in options.items() if name.startswith("ssl_")}
    return {"ssl_cert_reqs": ssl.CERT_REQUIRED, **given}


class _Unreported(UserDict[str, Any]):
    """A worker reports its transport's options to Flower, and these may hold a password."""

    def __json__(self) -> str:
        return MASK

    __repr__ = __json__


def transport_options(url: str, namespace: str) -> dict[str, Any]:
    through = {}
    if sentinels := sentinels_in(url):
        through = {
            "master_name": sentinels.service,
            "sentinel_kwargs": _Unreported(sentinel_options(sentinels)),
        }
    return {
        **through,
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
