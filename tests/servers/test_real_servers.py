"""Servers that we did not write, each killed in mid-delivery and started again: `make test-servers`."""

import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import httpx2
import pytest

from tests.support.http_server import DROP, LoopbackServer, Response
from tests.support.installing import ROOT, UV
from tests.support.redis_server import free_port
from tests.support.waiting import until

pytestmark = [pytest.mark.servers, pytest.mark.timeout(600)]

MARKDOWN = "# Grüße\n\n**bold** @room\n\n| a | b |\n|-|-|\n| 1 | 2 |"


def from_conda_forge(name, package=None):
    prefix = ROOT / ".cache" / name
    if not (prefix / "bin" / name).exists():
        subprocess.run(
            [sys.executable, "-m", "matins.store.embedded.fetch", prefix, package or name], check=True
        )
    return prefix / "bin" / name


class Server:
    def __init__(self, stack, url, *command):
        self.stack, self.url, self.command = stack, url, command
        self.start()

    def start(self):
        self.process = self.stack.spawn(*self.command)
        until(self._answers, 120)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        assert self.process.poll() is None, self.process.log.read_text()
        try:
            return httpx2.get(self.url)
        except httpx2.TransportError:
            return None


class Relay(LoopbackServer):
    """Passes requests on. `after` is called once the server has answered one, and may drop that answer."""

    def __init__(self, server):
        super().__init__()
        self.server, self.after = server, lambda: None

    def answer(self, request):
        headers = {name: value for name, value in request.headers.items() if name != "host"}
        try:
            reply = httpx2.request(
                request.method, self.server.url + request.path, content=request.body, headers=headers
            )
        except httpx2.TransportError:
            return Response(502)
        return self.after() or Response(reply.status_code, reply.text)


def outage_in_mid_message(stack, server, relay, target, lines):
    """The server dies as soon as it has taken the first part."""
    relay.after = server.kill
    stack.client.run(stack.client.add("@yearly", command=f"seq -f 'L%05g' {lines}", deliver=target))
    until(lambda: stack.client.deliveries(state="retrying"))
    relay.after = lambda: None
    server.start()
    return until(lambda: stack.client.deliveries(state="delivered"), 120)


def numbers(texts):
    return [int(number) for number in re.findall(r"L(\d{5})", "\n".join(texts))]


def test_ntfy(stack, tmp_path):
    url = f"http://127.0.0.1:{free_port()}"
    options = [
        "--base-url",
        url,
        "--cache-file",
        tmp_path / "ntfy.db",
        "--attachment-cache-dir",
        tmp_path / "files",
    ]
    server = Server(stack, url, from_conda_forge("ntfy"), "serve", "--listen-http", url[7:], *options)

    def messages(topic):
        return [
            httpx2.Response(200, text=line).json()
            for line in httpx2.get(f"{url}/{topic}/json?poll=1").iter_lines()
        ]

    with Relay(server) as relay:
        stack.configure(platforms__ntfy__api_url=relay.url)
        stack.up()
        outage_in_mid_message(stack, server, relay, "ntfy:parts", 1500)
        assert numbers(message["message"] for message in messages("parts")) == list(range(1, 1501))

        stack.client.run(
            stack.client.add("@yearly", name="Grüße", command="seq -f 'L%05g' 9000", deliver="ntfy:long")
        )
        opening, file = until(lambda: len(found := messages("long")) == 2 and found)
        assert (opening["title"], "attachment" in opening) == ("Grüße", False)
        assert numbers([httpx2.get(file["attachment"]["url"]).text]) == list(range(1, 9001))

        stack.cli("send", "ntfy:rich", MARKDOWN, "--markdown")
        assert messages("rich")[0]["content_type"] == "text/markdown"


def test_mailpit(stack, tmp_path):
    url, smtp = f"http://127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
    options = ["--database", tmp_path / "mail.db", "--disable-version-check", "--smtp-disable-rdns"]
    options += ["--smtp-auth-accept-any", "--smtp-auth-allow-insecure"]
    server = Server(stack, url, from_conda_forge("mailpit"), "--listen", url[7:], "--smtp", smtp, *options)
    stack.configure(
        platforms__email__url=f"smtp://me:swordfish@{smtp}", platforms__email__sender="m@example.org"
    )
    stack.up()

    job = stack.client.add("@yearly", command="echo $MATINS_RUN_ID", deliver="email:me@example.org")
    runs = [stack.client.run(job) for _ in range(60)]
    until(lambda: len(stack.client.deliveries(state="delivered")) >= 3)
    server.kill()
    until(lambda: stack.client.deliveries(state="retrying"))
    server.start()
    until(lambda: len(stack.client.deliveries(state="delivered")) == 60, 120)
    listed = httpx2.get(f"{url}/api/v1/messages?limit=100").json()["messages"][::-1]
    texts = [httpx2.get(f"{url}/api/v1/message/{each['ID']}").json()["Text"] for each in listed]
    arrived = [re.search(r"\b[0-9a-f]{16}\b", text)[0] for text in texts]
    assert list(dict.fromkeys(arrived)) == [run.id for run in runs]
    assert all("may be a repeat" in text for n, text in enumerate(texts) if arrived[n] in arrived[:n])

    stack.cli("send", "email:me@example.org", MARKDOWN, "--markdown")
    assert "<h1>Grüße</h1>" in httpx2.get(f"{url}/api/v1/message/latest").json()["HTML"]


def synapse(stack, folder):
    venv = ROOT / ".cache" / "synapse"
    if not (venv / "bin" / "synapse_homeserver").exists():
        subprocess.run([UV, "venv", "--quiet", "--clear", "--python", sys.executable, venv], check=True)
        subprocess.run(
            [UV, "pip", "install", "--quiet", "--python", venv / "bin" / "python", "matrix-synapse"],
            check=True,
        )
    port, config = free_port(), Path(folder, "homeserver.yaml")
    config.write_text(f"""
server_name: test.invalid
report_stats: false
listeners: [{{port: {port}, bind_addresses: [127.0.0.1], type: http, resources: [{{names: [client]}}]}}]
database: {{name: sqlite3, args: {{database: {folder}/synapse.db}}}}
media_store_path: {folder}/media
signing_key_path: {folder}/signing.key
macaroon_secret_key: test
trusted_key_servers: []
federation_domain_whitelist: []
enable_registration: true
enable_registration_without_verification: true
""")
    command = [venv / "bin" / "python", "-m", "synapse.app.homeserver", "-c", config]
    subprocess.run([*command, "--generate-keys"], check=True, cwd=folder)
    return Server(stack, f"http://127.0.0.1:{port}", *command)


def test_synapse(stack, tmp_path):
    server = synapse(stack, tmp_path)
    account = {"username": "matins", "password": "swordfish", "auth": {"type": "m.login.dummy"}}
    token = httpx2.post(f"{server.url}/_matrix/client/v3/register", json=account, timeout=60).json()[
        "access_token"
    ]

    def api(method, path, **options):
        headers = {"authorization": f"Bearer {token}"}
        return httpx2.request(
            method, f"{server.url}/_matrix/client/v3/{path}", headers=headers, timeout=60, **options
        ).json()

    room = api("POST", "createRoom", json={"room_alias_name": "ops"})["room_id"]

    def events():
        chunk = api("GET", f"rooms/{quote(room)}/messages?dir=f&limit=100")["chunk"]
        return [event for event in chunk if event["type"] == "m.room.message"]

    def deliver(command, target=f"matrix:{room}"):
        job, before = stack.client.add("@yearly", command=command, deliver=target), len(events())
        stack.client.run(job)
        [entry] = until(lambda: stack.client.deliveries(job, state="delivered"), 120)
        return entry, [event["content"] for event in events()[before:]]

    with Relay(server) as relay:
        stack.configure(platforms__matrix__api_url=relay.url, platforms__matrix__token=token)
        stack.up()
        outage_in_mid_message(stack, server, relay, f"matrix:{room}", 20_000)
        assert numbers(event["content"]["body"] for event in events()) == list(range(1, 20_001))

        lost = [DROP]
        relay.after = lambda: lost and lost.pop()
        entry, new = deliver("echo once")
        assert ([attempt.outcome for attempt in entry.attempts], len(new)) == (["unknown", "sent"], 1)

        root = events()[0]["event_id"]
        assert (
            deliver("echo hi", f"matrix:#ops:test.invalid:{root}")[1][0]["m.relates_to"]["event_id"] == root
        )
        entry, new = deliver("echo hi", f"matrix:{room}:$gone")
        assert ("thread is gone" in entry.last_error, "m.relates_to" in new[0]) == (True, False)
        assert [content["msgtype"] for content in deliver("seq 90000")[1]] == ["m.text", "m.file"]

        until(lambda: stack.client.send(f"matrix:{room}", MARKDOWN, markdown=True)[0].outcome == "sent")
        assert "<table>" in events()[-1]["content"]["formatted_body"]
