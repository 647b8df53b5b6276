"""The web app over a World, on a real loopback socket."""

import socket
import threading

import httpx2
import uvicorn

from matins.web.app import create_app

OWNER = "owner-swordfish"


class Site:
    def __init__(self, world, **settings):
        self.world, self._clients = world, []
        world.configure(**settings | {"web": {"token": OWNER, **settings.get("web", {})}})
        self.access = world.client.access
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        app = create_app(world.client, world.settings.web)
        self._server = uvicorn.Server(
            uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1)
        )
        threading.Thread(target=self._server.run, args=([listener],), daemon=True).start()
        self.admin, self.stranger = self.holding(OWNER), self.http()

    def http(self, **options):
        self._clients.append(client := httpx2.Client(base_url=self.url, timeout=30, verify=False, **options))
        return client

    def holding(self, secret):
        return self.http(headers={"authorization": f"Bearer {secret}"})

    def scoped(self, scope):
        return self.holding(self.access.create(f"{scope} {len(self._clients)}", scope)[1])

    def browser(self, secret=OWNER):
        """Signed in, with the headers that a browser adds to our own forms."""
        client = self.http(headers={"origin": self.url}, follow_redirects=True)
        assert client.post("/login", data={"token": secret}).status_code == 200
        return client

    def close(self):
        for client in self._clients:
            client.close()
        self._server.should_exit = True
