"""Stand-ins for the platforms, on loopback. Each enforces the documented limits and knows the documented errors.

`shown` collects what a reader would see, `files` the attachments, and `pings` whoever was notified.
`failures` gives, for an outcome, the documented answers that should lead to it.
"""

import email
import email.policy
import html
import json
import re
from urllib.parse import parse_qs, unquote, urlsplit

from aiosmtpd.controller import Controller

from tests.support.http_server import DROP, LoopbackServer, Response
from tests.support.markup import (
    MATRIX_TAGS,
    TELEGRAM_TAGS,
    Html,
    check_fences,
    check_slack,
    has_telegram_mention,
)
from tests.support.redis_server import free_port

TOKEN = "123456:swordfish"
GOOD, GONE = "42", "13"  # a thread whose id has the second in it no longer exists


def form(request):
    header = f"content-type: {request.headers['content-type']}\r\n\r\n".encode()
    parts = email.message_from_bytes(header + request.body, policy=email.policy.HTTP).iter_parts()
    return {
        part.get_param("name", header="content-disposition"): part.get_payload(decode=True).decode()
        for part in parts
    }


class Platform(LoopbackServer):
    limit = None
    attaches = True
    honours_key = False
    thread_target = None  # with {} for the thread

    def __init__(self):
        super().__init__()
        self.shown, self.threads, self.files, self.pings = [], [], [], []
        self.lose_reply = False

    def answer(self, request):
        try:
            response = self.handle(request)
        except AssertionError as error:
            return Response(400, f"the stand-in refused it: {error!r}")
        lost, self.lose_reply = self.lose_reply, False
        return DROP if lost else response

    def show(self, text, thread=None):
        assert text.strip()
        self.shown.append(text)
        self.threads.append(thread)


def _telegram_error(status, description, **parameters):
    return Response(
        status, {"ok": False, "error_code": status, "description": description, "parameters": parameters}
    )


class Telegram(Platform):
    target, thread_target, bad_target, limit = "telegram:555", "telegram:555:{}", "telegram:sess-1", 4096
    failures = {
        "rejected": [_telegram_error(401, "Unauthorized"), _telegram_error(404, "Not Found")],
        "permanent": [
            _telegram_error(400, "Bad Request: chat not found"),
            _telegram_error(403, "Forbidden: bot was blocked by the user"),
            Response(
                200, {"ok": False, "error_code": 400, "description": "Bad Request: CHAT_WRITE_FORBIDDEN"}
            ),
        ],
        "transient": [Response(502, "Bad Gateway")],
        "wait": [_telegram_error(429, "Too Many Requests", retry_after=7)],
        "unknown": [DROP, Response(200, "<html>Log in to this network</html>")],
        "sent": [
            _telegram_error(
                500, "Internal Server Error: sent message was immediately deleted and can't be returned"
            )
        ],
    }
    markup_refusal = _telegram_error(400, "Bad Request: can't parse entities")

    @property
    def settings(self):
        return {"telegram": {"token": TOKEN, "api_url": self.url}}

    def handle(self, request):
        if not request.path.startswith(f"/bot{TOKEN}/"):
            return _telegram_error(401, "Unauthorized")
        body = form(request) if request.path.endswith(("sendDocument", "sendPhoto")) else request.json
        thread = body.get("message_thread_id")
        if body["chat_id"] == "-1":
            return _telegram_error(400, "Bad Request: group chat was upgraded", migrate_to_chat_id=-1001)
        if str(thread) in (GONE, "1"):
            return _telegram_error(400, "Bad Request: message thread not found")
        if "text" not in body:
            self.files.append(body["photo" if request.path.endswith("sendPhoto") else "document"])
            return Response(200, {"ok": True, "result": {"message_id": 1}})
        text = live = body["text"]
        if body.get("parse_mode") == "HTML":
            parsed = Html(text, TELEGRAM_TAGS)
            assert len(re.findall("<[a-z]", text)) - text.count("<pre><code") <= 100
            text, live = parsed.text, parsed.live
        units = bytearray(live.encode("utf-16-le"))
        for entity in body.get("entities", [])[:100]:
            start, size = entity["offset"] * 2, entity["length"] * 2
            units[start : start + size] = b" \0" * entity["length"]
        self.pings += [text] * has_telegram_mention(units.decode("utf-16-le"))
        assert len(text.encode("utf-16-le")) // 2 <= self.limit
        self.show(text, thread)
        return Response(200, {"ok": True, "result": {"message_id": 1}})


def _slack_error(code, status=200, **headers):
    return Response(status, {"ok": False, "error": code}, headers)


class Slack(Platform):
    target, thread_target, bad_target, limit = "slack:C0123", "slack:C0123:{}.000100", "slack:general", 4000
    failures = {
        "rejected": [_slack_error(code) for code in ("invalid_auth", "token_revoked", "missing_scope")],
        "permanent": [_slack_error(code) for code in ("channel_not_found", "restricted_action")],
        "transient": [
            _slack_error(code) for code in ("rate_limited", "service_unavailable", "org_login_required")
        ],
        "wait": [_slack_error("ratelimited", 429, **{"retry-after": 7})],
        "unknown": [DROP, _slack_error("internal_error"), _slack_error("fatal_error")],
    }
    markup_refusal = _slack_error("invalid_blocks")

    @property
    def settings(self):
        return {"slack": {"token": TOKEN, "api_url": self.url}}

    def handle(self, request):
        if request.path == "/upload":
            self.uploaded = request.body.decode()
            return Response(200, "OK")
        assert request.headers["authorization"] == f"Bearer {TOKEN}"
        if request.path == "/files.getUploadURLExternal":
            self.length = int(parse_qs(request.body.decode())["length"][0])
            return Response(200, {"ok": True, "file_id": "F1", "upload_url": f"{self.url}/upload"})
        if request.path == "/files.completeUploadExternal":
            assert (len(self.uploaded.encode()), request.json["channel_id"]) == (self.length, "C0123")
            self.files.append(self.uploaded)
        elif request.json.get("thread_ts", "").startswith(GONE):
            return _slack_error("thread_not_found")
        else:
            self.post(request.json)
        return Response(200, {"ok": True, "ts": "1.2", "channel": "C0123"})

    def post(self, body):
        assert len(body["text"]) <= self.limit
        assert not {"link_names", "parse"} & set(body)
        self.pings += re.findall(r"<[!@]", body["text"])
        check_slack(body["text"])
        self.show(html.unescape(body["text"]), body.get("thread_ts"))


class SlackWebhook(Slack):
    target, thread_target, attaches, markup_refusal = "slack", None, False, Response(400, "invalid_payload")
    failures = {
        "rejected": [Response(404, "no_service"), Response(403, "invalid_token")],
        "permanent": [
            Response(403, "action_prohibited"),
            Response(410, "channel_is_archived"),
        ],
        "transient": [Response(500, "rollup_error")],
        "wait": [Response(429, "rate_limited", {"retry-after": 7})],
        "unknown": [DROP],
    }

    @property
    def settings(self):
        return {"slack": {"webhook_url": f"{self.url}/services/T1/B2/swordfish"}}

    def handle(self, request):
        self.post(request.json)
        return Response(200, "ok")


def _discord_error(status, code, **more):
    return Response(status, {"message": "No", "code": code, **more})


class Discord(Platform):
    target, thread_target, bad_target, limit = (
        "discord:112233445566778899",
        "discord:1:{}",
        "discord:#x",
        2000,
    )
    failures = {
        "rejected": [_discord_error(*each) for each in ((401, 0), (401, 50027), (404, 10015))],
        "permanent": [_discord_error(*each) for each in ((404, 10003), (403, 50013), (400, 200000))],
        "transient": [Response(502), _discord_error(400, 20028), _discord_error(503, 130000)],
        "wait": [
            _discord_error(429, 0, retry_after=7.0),
            _discord_error(429, 20016, retry_after=7, **{"global": True}),
        ],
        "unknown": [DROP],
    }
    markup_refusal = None

    @property
    def settings(self):
        return {"discord": {"token": TOKEN, "api_url": self.url}}

    def place(self, request, body):
        assert request.headers["authorization"] == f"Bot {TOKEN}"
        assert request.headers["user-agent"].startswith("DiscordBot (")
        assert (len(body["nonce"]) <= 25, body["enforce_nonce"]) == (True, True)
        channel = request.path.split("/")[2]
        return channel if channel in (GOOD, GONE) else None

    def handle(self, request):
        fields = (
            form(request)
            if "multipart" in request.headers["content-type"]
            else {"payload_json": request.body}
        )
        body = json.loads(fields["payload_json"])
        if (thread := self.place(request, body)) == GONE:
            return _discord_error(404, 10003)
        assert len(body["content"]) <= self.limit
        check_fences(body["content"])
        self.pings += [body] * (body.get("allowed_mentions") != {"parse": []})
        if "files[0]" in fields:
            self.files.append(fields["files[0]"])
        else:
            self.show(body["content"], thread)
        return Response(200, {"id": "1"})


class DiscordWebhook(Discord):
    target, thread_target = "discord", "discord:webhook:{}"

    @property
    def settings(self):
        return {"discord": {"webhook_url": f"{self.url}/webhooks/1/swordfish"}}

    def place(self, request, body):
        query = parse_qs(urlsplit(request.path).query)
        assert query["wait"] == ["true"]
        return query.get("thread_id", [None])[0]


def _matrix_error(status, code, headers=None, **more):
    return Response(status, {"errcode": code, "error": "No", **more}, headers or {})


class Matrix(Platform):
    target, thread_target = "matrix:!room:example.org:8448", "matrix:!room:example.org:8448:$ev{}"
    bad_target, limit, honours_key = "matrix:room", 65_000, True
    failures = {
        "permanent": [_matrix_error(403, "M_FORBIDDEN")],
        "rejected": [_matrix_error(401, "M_UNKNOWN_TOKEN")],
        "transient": [Response(502), _matrix_error(429, "M_LIMIT_EXCEEDED")],
        "wait": [
            _matrix_error(429, "M_LIMIT_EXCEEDED", retry_after_ms=7000),
            _matrix_error(429, "M_LIMIT_EXCEEDED", {"retry-after": 7}),
        ],
        "unknown": [DROP],
    }
    markup_refusal = _matrix_error(400, "M_BAD_JSON")

    def __init__(self):
        super().__init__()
        self.transactions = set()

    @property
    def settings(self):
        return {"matrix": {"token": TOKEN, "api_url": self.url}}

    def handle(self, request):
        assert request.headers["authorization"] == f"Bearer {TOKEN}"
        if "/media/" in request.path:
            self.uploaded = request.body.decode()
            return Response(200, {"content_uri": "mxc://example.org/1"})
        assert unquote(request.path.split("/")[5]) == "!room:example.org:8448"
        event = request.json
        thread = event.get("m.relates_to", {}).get("event_id")
        if thread == f"$ev{GONE}":
            return _matrix_error(400, "M_UNKNOWN")
        assert len(json.dumps(event, ensure_ascii=False).encode()) <= self.limit
        self.pings += [event] * (event.get("m.mentions") != {})
        if request.path not in self.transactions:
            self.transactions.add(request.path)
            if event["msgtype"] in ("m.file", "m.image"):
                self.files.append(self.uploaded)
            else:
                Html(event.get("formatted_body", ""), MATRIX_TAGS)
                self.show(event["body"], thread)
        return Response(200, {"event_id": "$1"})


class Ntfy(Platform):
    target, bad_target, limit, markup_refusal = "ntfy:alerts", "ntfy:a/b", 4096, None
    failures = {
        "permanent": [Response(400, {"code": 40009, "error": "no"})],
        "rejected": [Response(code // 100, {"code": code, "error": "no"}) for code in (40101, 40301)],
        "transient": [Response(502)],
        "wait": [Response(429, {"code": 42901, "error": "limit"}, {"retry-after": 7})],
        "unknown": [DROP],
    }

    @property
    def settings(self):
        return {"ntfy": {"token": TOKEN, "api_url": self.url}}

    def handle(self, request):
        assert (request.path, request.headers.get("authorization")) == ("/alerts", f"Bearer {TOKEN}")
        self.pings += [name for name in request.headers if name == "bcc"]
        if "x-filename" in request.headers:
            self.files.append(request.body.decode())
        else:
            assert len(request.body) < self.limit
            self.show(request.body.decode())
        return Response(200, {"id": "1"})


class Smtp:
    """aiosmtpd. Its script holds answers to the end of the data."""

    target, thread_target, bad_target = (
        "email:me@example.org",
        "email:me@example.org:<{}@example.org>",
        "email:me",
    )
    limit, honours_key, markup_refusal = None, False, None
    failures = {
        "permanent": ["550 No", "552 Too large"],
        "rejected": ["530 5.7.0 Authentication required"],
        "transient": ["451 Later", "421 Closing"],
        "unknown": [DROP],
    }

    def __init__(self, **options):
        self.shown, self.threads, self.files, self.pings, self.script, self.requests = [], [], [], [], [], []
        self.lose_reply = False
        self._server = Controller(self, hostname="127.0.0.1", port=free_port(), ready_timeout=30, **options)
        self.settings = {
            "email": {"url": f"smtp://127.0.0.1:{self._server.port}", "sender": "Matins <m@example.org>"}
        }

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop()

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.requests.append(mail)
        answer = self.script.pop(0) if self.script else None
        if answer is None:
            self.shown.append(mail.get_body(["plain"]).get_content().replace("\r\n", "\n").removesuffix("\n"))
            self.threads.append(mail["In-Reply-To"])
            self.files += [each.get_payload(decode=True).decode() for each in mail.iter_attachments()]
            self.pings += [
                each for each in (*envelope.rcpt_tos, mail["Bcc"]) if each not in ("me@example.org", None)
            ]
        if answer == DROP or self.lose_reply:
            self.lose_reply = False
            server.transport.abort()
        return answer or "250 OK"


PLATFORMS = [Telegram, Slack, SlackWebhook, Discord, DiscordWebhook, Matrix, Ntfy, Smtp]
