import json
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG, DROP = "hang", "drop"


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    status: int = 200
    body: object = ""
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle_any(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.respond(Request(self.command, self.path, headers, body))
        if response == HANG:
            self.server.released.wait(60)
        if response in (HANG, DROP):
            self.close_connection = True
            return
        if isinstance(response.body, Iterator):
            self._stream(response)
            return
        is_text = isinstance(response.body, str)
        data = (response.body if is_text else json.dumps(response.body)).encode()
        self.send_response(response.status)
        kind = "text/plain" if is_text else "application/json"
        for name, value in {"content-type": kind, "content-length": len(data), **response.headers}.items():
            self.send_header(name, str(value))
        with suppress(OSError):
            self._headers_buffer.append(b"\r\n" + data)  # one write, so that no delayed ACK slows the tests
            self.flush_headers()

    def _stream(self, response):
        self.send_response(response.status)
        for name, value in {"connection": "close", **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in response.body:
            self.wfile.write(piece.encode())

    do_GET = do_POST = do_PUT = handle_any

    def log_message(self, *_):
        pass


class LoopbackServer(ThreadingHTTPServer):
    """Plays `script` first (a status, a Response, HANG or DROP each), then answers as `answer` does.

    Until it is started it holds its port and refuses connections.
    """

    daemon_threads = True
    block_on_close = False

    def __init__(self, started=True):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.socket.bind(self.server_address)
        self.url = f"http://127.0.0.1:{self.socket.getsockname()[1]}"
        self.requests, self.script = [], []
        self.released = threading.Event()
        self._started = False
        if started:
            self.start()

    def start(self):
        self.socket.listen(socket.SOMAXCONN)
        self._started = True
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def respond(self, request):
        self.requests.append(request)
        scripted = self.script.pop(0) if self.script else None
        return Response(scripted) if isinstance(scripted, int) else scripted or self.answer(request)

    def answer(self, request):
        return Response()

    def handle_error(self, *_):
        pass  # a client that was killed in mid-request

    def __exit__(self, *_):
        self.released.set()
        if self._started:
            self.shutdown()
        self.server_close()


class Receiver(LoopbackServer):
    @property
    def target(self):
        return f"webhook:{self.url}/hook"

    @property
    def contents(self):
        return [request.json["data"]["content"] for request in self.requests]

    @property
    def ids(self):
        return [request.headers["webhook-id"] for request in self.requests]
