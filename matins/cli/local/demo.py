"""`matins demo`: the whole promise on the real stack, in a throwaway home."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.panel import Panel
from rich.text import Text
from standardwebhooks import Webhook

from matins.cli.local.supervisor import ROLES
from matins.client.internal import Client, stop_embedded_store
from matins.core.errors import MatinsError
from matins.core.model.entry import Entry
from matins.core.settings import Settings

_T = TypeVar("_T")

_LADDER = ["1s", "2s", "4s", "8s", "16s"]
_SCRIPT = """\
import shutil

with open("ran.log", "a") as log:
    print("ran", file=log)
disk = shutil.disk_usage("/")
print(f"The disk is {disk.used / disk.total:.0%} full, with {disk.free / 1e9:.0f} GB free.")
"""


class _Receiver(HTTPServer):
    """Bound from the start, so that the port is ours, but it refuses connections until it is started."""

    def __init__(self, secret: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.socket.bind(self.server_address)
        self.url = f"http://127.0.0.1:{self.socket.getsockname()[1]}/hook"
        self.verifier = Webhook(secret)
        self.received: list[str] = []

    def start(self) -> None:
        self.socket.listen(socket.SOMAXCONN)
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    server: _Receiver

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.verifier.verify(body, dict(self.headers))
        self.server.received.append(json.loads(body)["data"]["content"])
        self.send_response(204)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


class _Demo:
    def __init__(self, console: Console, home: Path) -> None:
        self._console, self._home = console, home
        self._started = time.monotonic()
        self._client = Client.with_settings(Settings.model_construct(home=home, timezone="UTC"))

    def run(self) -> None:
        with self._stack():
            self._until(lambda: len(self._client.status().roles) == len(ROLES), "the roles to start")
            self._say("The store, a beat, a Celery worker and a delivery process are up.")
            receiver = _Receiver(self._client.webhook_secret())
            script = self._home / "disk.py"
            script.write_text(_SCRIPT)
            job = self._client.add(
                "in 1s", script=str(script), name="disk", deliver=[f"webhook:{receiver.url}"]
            )
            self._say(
                f"matins add 'in 1s' --script disk.py --name disk --deliver webhook:{receiver.url}", "cyan"
            )
            self._say("Nothing listens there yet. The retry ladder is seconds here, and minutes in real use.")

            run = self._client.wait(
                self._until(lambda: self._client.runs(job.id), "the job to fire")[0].id, timeout=30
            )
            if run.state != "ok":
                raise MatinsError(f"The demo's run is {run.state}. {run.error or ''}")
            self._say(f"The job fired. Run {run.id} ended {run.state}, and its output is saved.", "green")
            for tries in (1, 2):
                entry = self._entry(tries)
                self._say(
                    f"Send {tries} failed. {entry.last_error}. Next try in {_LADDER[tries - 1]}.", "yellow"
                )
            receiver.start()
            self._say("The receiver comes up.")
            self._until(lambda: self._client.deliveries(state="delivered"), "the result to arrive")
            self._say(f"Send {len(self._entry(3).attempts)} arrived, and its signature is good:", "green")
            self._console.print(Panel(Text(receiver.received[0]), expand=False))

            runs, copies = len((self._home / "ran.log").read_text().split()), len(receiver.received)
            if (runs, copies) != (1, 1):
                raise MatinsError(
                    f"The demo went wrong: the script ran {runs} times, and {copies} copies arrived."
                )
            self._say("The script ran once, and its result arrived once.", "bold green")

    @contextmanager
    def _stack(self) -> Iterator[None]:
        own = {
            "MATINS_HOME": str(self._home),
            "MATINS_DELIVERY__LADDER": ",".join(_LADDER),
            "no_proxy": "127.0.0.1",
        }
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith("MATINS_")
        } | own
        with ExitStack() as stack:
            stack.callback(stop_embedded_store, self._home)
            stack.callback(self._client.close)
            self._client.start_store()
            log = stack.enter_context((self._home / "up.log").open("w"))
            command = [sys.executable, "-P", "-m", "matins", "up", "--no-web"]
            up = stack.enter_context(
                subprocess.Popen(command, env=environment, stderr=log, start_new_session=True)
            )
            stack.callback(up.terminate)
            yield

    def _entry(self, tries: int) -> Entry:
        return self._until(
            lambda: [each for each in self._client.deliveries() if len(each.attempts) >= tries], "a send"
        )[0]

    def _until(self, probe: Callable[[], _T], what: str) -> _T:
        deadline = time.monotonic() + 45
        while not (found := probe()):
            if time.monotonic() > deadline:
                raise MatinsError(
                    f"The demo gave up waiting for {what}:\n{(self._home / 'up.log').read_text()}"
                )
            time.sleep(0.05)
        return found

    def _say(self, text: str, style: str = "") -> None:
        self._console.print(
            Text.assemble((f"{time.monotonic() - self._started:5.1f}s  ", "dim"), (text, style)),
            overflow="fold",
        )


def run_demo(console: Console) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up, however we are stopped
    with tempfile.TemporaryDirectory(prefix="matins-demo-") as home:
        console.print("A job fires while its receiver is down. Watch the result arrive all the same.\n")
        _Demo(console, Path(home).resolve()).run()
    console.print("\nThe demo's home is gone again. To run Matins for good: [cyan]matins up[/]")
