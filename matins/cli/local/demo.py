"""`matins demo`: the whole promise on the real stack, in a throwaway home."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any, TypeVar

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
_PATIENCE = 45  # seconds
_SCRIPT = """\
import time
from pathlib import Path

import matins


def note(step):
    with open("steps.log", "a") as log:
        print(step, file=log)


def fetch():
    note("fetch")
    return [120, 80, 45]


def add_up(amounts):
    note("add up")
    while not Path("go on").exists():
        time.sleep(0.05)
    return sum(amounts)


amounts = matins.step("fetch", fetch)
total = matins.step("add up", add_up, amounts)
if matins.ask(f"Send {len(amounts)} invoices, for ${total} in all?", choices=["yes", "no"]) == "yes":
    matins.step("send", note, "send")
    print(f"Sent {len(amounts)} invoices, for ${total}.")
"""


class _Receiver(HTTPServer):
    def __init__(self, secret: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.verifier = Webhook(secret)
        self.is_down = False
        self.received: dict[str, list[Any]] = defaultdict(list)  # by type
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    server: _Receiver

    def do_POST(self) -> None:
        message = self.server.verifier.verify(
            self.rfile.read(int(self.headers["content-length"])), dict(self.headers)
        )
        self.send_response(503 if self.server.is_down else 204)
        if not self.server.is_down:
            self.server.received[message["type"]].append(message["data"])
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
            (script := self._home / "invoices.py").write_text(_SCRIPT)
            self._client.add(
                "in 1s", script=str(script), name="invoices", deliver=[f"webhook:{receiver.url}"]
            )
            self._say(f"matins add 'in 1s' --script invoices.py --deliver webhook:{receiver.url}", "cyan")
            self._kill_its_worker()
            self._answer_it(receiver)
            self._end_the_outage(receiver)

            steps, copies = self._steps(), len(receiver.received["run.finished"])
            if (steps, copies) != (["fetch", "add up", "add up", "send"], 1):
                raise MatinsError(
                    f"The demo went wrong: the steps were {steps}, and {copies} results arrived."
                )
            self._say("Only the step that was cut off ran twice, and the result arrived once.", "bold green")

    def _kill_its_worker(self) -> None:
        self._until(lambda: "add up" in self._steps(), "the job to fire")
        self._say("The job fired. Its step 'fetch' is done, and 'add up' is under way.", "green")
        [worker] = [role.pid for role in self._client.status().roles if role.kind == "worker"]
        os.kill(worker, signal.SIGKILL)
        self._say(
            f"kill -9 {worker}, its worker. Leases and retries take seconds here, and longer in real use.",
            "red",
        )
        self._until(lambda: self._steps().count("add up") == 2, "the run to resume")
        (self._home / "go on").touch()
        self._say("A new worker resumes the run at 'add up'. It does not fetch again.", "green")

    def _answer_it(self, receiver: _Receiver) -> None:
        [asked] = self._until(lambda: receiver.received["run.question"], "the question")
        question = asked["question"]
        self._say("The run asks, and holds no worker while it waits:", "green")
        self._console.print(Panel(Text(question["text"]), expand=False))
        receiver.is_down = True
        self._say("The receiver goes down.", "red")
        self._say(f"matins answer {question['id']} yes", "cyan")
        run = self._client.wait(self._client.answer(question["id"], "yes").run_id, timeout=_PATIENCE)
        if run.state != "ok":
            raise MatinsError(f"The demo's run is {run.state}. {run.error or ''}")
        self._say("The run goes on and ends ok. Its output is saved.", "green")

    def _end_the_outage(self, receiver: _Receiver) -> None:
        for tries in (1, 2):
            self._say(
                f"Send {tries} failed: {self._entry(tries).last_error}. Next try in {_LADDER[tries - 1]}.",
                "yellow",
            )
        receiver.is_down = False
        self._say("The receiver is back.")
        results = self._until(lambda: receiver.received["run.finished"], "the result to arrive")
        self._say("The result arrives, and its signature is good:", "green")
        self._console.print(Panel(Text(results[0]["content"]), expand=False))

    def _steps(self) -> list[str]:
        log = self._home / "steps.log"
        return log.read_text().splitlines() if log.exists() else []

    @contextmanager
    def _stack(self) -> Iterator[None]:
        own = {
            "MATINS_HOME": str(self._home),
            "MATINS_DELIVERY__LADDER": ",".join(_LADDER),
            "MATINS_WORKER__LEASE": "3s",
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
            lambda: [
                each
                for each in self._client.deliveries()
                if each.type == "run.finished" and len(each.attempts) >= tries
            ],
            "a send",
        )[0]

    def _until(self, probe: Callable[[], _T], what: str) -> _T:
        deadline = time.monotonic() + _PATIENCE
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
        console.print(
            "A job is killed and resumes, asks a question, and gets its result through an outage.\n"
        )
        _Demo(console, Path(home).resolve()).run()
    console.print("\nThe demo's home is gone again. To run Matins for good: [cyan]matins up[/]")
