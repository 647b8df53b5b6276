"""Servers that we did not write, each killed in mid-delivery and started again: `make test-servers`."""

import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote
from uuid import uuid4

import httpx2
import pytest

from tests.support.bucket import Bucket
from tests.support.conda import from_conda_forge
from tests.support.http_server import DROP, LoopbackServer, Response
from tests.support.installing import ROOT, UV
from tests.support.redis_server import free_port
from tests.support.waiting import until

pytestmark = [pytest.mark.servers, pytest.mark.timeout(600)]

MARKDOWN = "# Grüße\n\n**bold** @room\n\n| a | b |\n|-|-|\n| 1 | 2 |"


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


def synapse(stack, folder, more=""):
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
{more}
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


def test_a_question_is_answered_with_ntfys_button(stack, tmp_path):
    url = f"http://127.0.0.1:{free_port()}"
    Server(stack, url, from_conda_forge("ntfy"), "serve", "--listen-http", url[7:])
    stack.configure(platforms__ntfy__api_url=url, platforms__ntfy__listen=True)
    stack.up(web=True)
    until(lambda: stack.client.lookup.open().fleet.web_address())
    job = stack.client.add(
        "@yearly", command="matins ask Wohin? --choice 'Köln, a=?b; c' --choice no", ask_target="ntfy:ask"
    )
    stack.client.run(job)
    message = json.loads(until(lambda: httpx2.get(f"{url}/ask/json?poll=1").text))
    button = message["actions"][0]
    assert (button["label"], button["action"]) == ("Köln, a=?b; c", "http")
    assert httpx2.post(
        button["url"], content=button["body"], headers=button["headers"]
    ).is_success  # as the app does
    assert stack.client.output(stack.finished(job)[0].id).output == "Köln, a=?b; c\n"


class MatrixUser:
    def __init__(self, server, name):
        self.url, self.id = f"{server.url}/_matrix/client/v3", f"@{name}:test.invalid"
        account = {"username": name, "password": "swordfish", "auth": {"type": "m.login.dummy"}}
        self.token = httpx2.post(f"{self.url}/register", json=account, timeout=60).json()["access_token"]

    def call(self, method, path, body=None):
        headers = {"authorization": f"Bearer {self.token}"}
        return (
            httpx2.request(method, f"{self.url}/{path}", headers=headers, json=body, timeout=60)
            .raise_for_status()
            .json()
        )

    def write(self, room, text, relation=None, type="m.room.message"):
        content = {"msgtype": "m.text", "body": text} | ({"m.relates_to": relation} if relation else {})
        return self.call("PUT", f"rooms/{quote(room)}/send/{type}/{uuid4()}", content)["event_id"]


def test_answers_and_replies_through_synapse(stack, tmp_path, model_server):
    server = synapse(stack, tmp_path, "rc_message: {per_second: 1000, burst_count: 1000}")
    bot, ann, sam = (MatrixUser(server, name) for name in ("matins", "ann", "sam"))
    room = bot.call("POST", "createRoom", {"preset": "public_chat"})["room_id"]
    for user in (ann, sam):
        user.call("POST", f"join/{quote(room)}", {})

    def said(words):
        def probe():
            chunk = ann.call("GET", f"rooms/{quote(room)}/messages?dir=b&limit=200")["chunk"]
            return [
                each
                for each in chunk
                if each["sender"] == bot.id and words in each["content"].get("body", "")
            ]

        [event] = until(probe, 90)
        return event

    matrix = {
        "api_url": server.url,
        "token": bot.token,
        "listen": True,
        "allowed_users": f"{ann.id},{bot.id}",
    }
    stack.configure(**{f"platforms__matrix__{name}": value for name, value in matrix.items()})
    stack.configure(**{f"agent__{name}": value for name, value in model_server.settings().items()})
    *_, sender = stack.start("beat", "worker", "deliver")
    job = stack.client.add("@yearly", prompt="Brief me", approve="start", deliver=f"matrix:{room}")
    stack.client.run(job)
    question = {"m.in_reply_to": {"event_id": said("needs your approval")["event_id"]}}
    sam.write(room, "reject", question)
    ann.write(room, "ok")
    said("not taken as an answer")
    ann.write(room, "", question, "m.room.encrypted")
    said("is encrypted")

    sender.kill()
    ann.write(room, "> <@matins:test.invalid> Start this run?\n\nyes", question)
    for number in range(30):  # more than a sync gives
        ann.write(room, f"chatter {number}")
    stack.start("deliver")
    said(f"approved by matrix:{ann.id}")

    stack.client.edit(job, approve=None)
    result = said("All quiet.")["event_id"]
    until(lambda: not stack.client.deliveries(state="sending"))
    model_server.reply = "The second is a strike."
    ann.write(room, "More", {"rel_type": "m.thread", "event_id": result, "is_falling_back": True} | question)
    assert said("strike")["content"]["m.relates_to"]["event_id"] == result
    assert model_server.told.endswith("Brief me\nAll quiet.\nMore")


@pytest.fixture
def bucket(stack, tmp_path):
    """SeaweedFS, with the stack's files in it."""
    with Bucket(stack.spawn, tmp_path) as server:
        stack.configure(**server.settings)
        yield server


def test_files_in_a_bucket(stack, bucket, tmp_path):
    stack.up()
    made = 'head -c 12000000 /dev/urandom | tee kept > "$MATINS_FILES/a"; head -c 20000000 /dev/zero'
    job = stack.client.add("manual", name="a", command=made, workdir=tmp_path)
    checked = 'cmp kept "$MATINS_INPUTS/a/files/a" && wc -c'
    follower = stack.client.add(None, after=job.id, command=checked, workdir=tmp_path)
    run = stack.client.run(job, wait=True)
    assert stack.client.output(stack.finished(follower)[0].id).output.strip() == "20000000"
    stack.client.files(run.id, save=tmp_path / "saved")
    assert (tmp_path / "saved/a").read_bytes() == (tmp_path / "kept").read_bytes()
    assert len(bucket.objects()) >= 1

    bucket.kill()
    lost = stack.client.run(stack.client.add("manual", command='echo 1 > "$MATINS_FILES/b"'), wait=True)
    assert "b is left out: The bucket reports cannot be used" in stack.client.output(lost.id).stderr
