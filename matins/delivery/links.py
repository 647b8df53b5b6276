"""Where links to the web role point."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from matins.core.settings.web import Web
from matins.store.fleet import Fleet


def web_address(web: Web, fleet: Fleet) -> str:
    return (web.url or fleet.web_address() or web.local_url).rstrip("/")


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
