"""Runs an ASGI app as one of Matins' processes."""

import asyncio
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from matins.client.internal import Client
from matins.core import lifecycle
from matins.core.errors import InputError
from matins.core.logs import log
from matins.core.settings.web import Web


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they are ours, as in every role

    async def main_loop(self) -> None:
        # Uvicorn's own looks at a flag ten times a second, which would be a third of what an idle `up` costs.
        await asyncio.to_thread(lifecycle.stopping.wait)


def serve(
    client: Client, app: ASGIApp, settings: Web, port: int, on_listening: Callable[[str], None]
) -> None:
    """Until told to stop. `on_listening` is given the URL. A store that is out of reach does not stop it."""
    host = settings.host
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(
            f"Cannot listen on {host}:{port}: {cause}. Set another port or host under [web]."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    lifecycle.prepare()
    client.start_store()
    url = settings.model_copy(update={"port": listener.getsockname()[1]}).local_url
    log.info("ready", url=url)
    on_listening(url)
    # No access log, since a URL can hold a sign-in code or a trigger's secret.
    config = uvicorn.Config(
        app, log_config=None, access_log=False, server_header=False, ws="none", timeout_graceful_shutdown=5
    )
    try:
        asyncio.run(_serve(_Server(config), listener))
    finally:
        listener.close()


async def _serve(server: _Server, listener: socket.socket) -> None:
    try:
        await server.serve([listener])
    finally:
        lifecycle.stopping.set()  # frees the thread that waits for it
