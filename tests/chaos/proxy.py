"""A TCP proxy on loopback that can misbehave."""

import socket
import threading
from contextlib import suppress


class Proxy:
    """`mode` is None, "black hole" (nothing passes) or "no replies" (requests arrive, and their answers are lost).

    `before_request` is shown the bytes of each request, before they are passed on.
    """

    before_request = None

    def __init__(self, upstream_port):
        self._upstream = ("127.0.0.1", upstream_port)
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.port, self.mode = self._listener.getsockname()[1], None
        self._sockets = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        for each in list(self._sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        while True:
            client, _ = self._listener.accept()
            try:
                server = socket.create_connection(self._upstream)
            except OSError:
                client.close()
                continue
            for source, sink in ((client, server), (server, client)):
                source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets.add(source)
                threading.Thread(
                    target=self._pump, args=(source, sink, source is server), daemon=True
                ).start()

    def _pump(self, source, sink, is_reply):
        lost = False  # a stream with a hole in it never carries anything again
        with suppress(OSError):
            while data := source.recv(1 << 16):
                lost = lost or self.mode == "black hole" or (is_reply and self.mode == "no replies")
                if not is_reply and (hook := self.before_request):
                    hook(data)
                if not lost:
                    sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
        self._sockets.discard(source)
        source.close()
