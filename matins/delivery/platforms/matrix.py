"""Matrix's client-server API. The transaction id makes a repeat harmless. Messages are not encrypted."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from matins.core.model.entry import Pace
from matins.core.model.file import PICTURES
from matins.core.model.target import Target
from matins.delivery.platforms import http
from matins.delivery.platforms.base import Ack, ChatAdapter, SendRequest, Upload, secret
from matins.delivery.platforms.errors import (
    MarkupRefusedError,
    RejectedError,
    ThreadGoneError,
    TransientError,
    UnknownOutcomeError,
)
from matins.delivery.text.html import html
from matins.delivery.text.lines import Line
from matins.delivery.text.render import plain

OURS = "matins.sent"  # marks a message, so that the listener never takes it for a person's
_SERVER = r":[\w.:\[\]-]{1,255}?"


class Matrix(ChatAdapter):
    platform = "matrix"
    limit = 60_000  # bytes; the whole event, with what the server adds, may have 65,536
    honours_key = True

    def target(self, address: str) -> Target:
        # A room's id holds a colon, and perhaps a port, so a thread is told by its $.
        pattern = rf"(![\w+/=.-]{{1,200}}(?:{_SERVER})?|#[^\s:]{{1,200}}{_SERVER})(?::(\$[!-~]{{1,255}}))?"
        return self._matching(address, pattern, "write matrix:ROOM[:$EVENT], as in 'matrix:!abc:example.org'")

    def home(self) -> str | None:
        return self.settings.platforms.matrix.home

    def lacks(self, target: Target) -> str | None:
        config = self.settings.platforms.matrix
        needed = "MATRIX_HOMESERVER and MATRIX_ACCESS_TOKEN, or api_url and token under [platforms.matrix]"
        return None if config.token and config.api_url else needed

    def takes_replies(self, target: Target) -> bool:
        return self.settings.platforms.matrix.listen

    def paces(self, target: Target) -> list[Pace]:
        return [Pace("matrix", 100, burst=10)]  # each server sets its own limit, and says so with a 429

    def size(self, lines: Sequence[Line], rich: bool) -> int:
        return len(json.dumps(_text(lines, rich), ensure_ascii=False).encode())

    def send(self, request: SendRequest) -> str:
        return self._send(request, _text(request.lines, request.rich))

    def largest_file(self, target: Target) -> int:
        return 50 << 20  # Synapse's default; a server that takes less refuses it

    def send_file(self, request: SendRequest, upload: Upload) -> str:
        path = f"media/v3/upload?filename={quote(upload.name, safe='')}"
        kind = {"content-type": upload.media_type}
        try:
            uri = self._call("POST", path, "content_uri", content=upload.stream(), headers=kind)
        except UnknownOutcomeError as error:  # nobody sees it yet
            raise TransientError(str(error)) from None
        msgtype = "m.image" if upload.media_type in PICTURES else "m.file"
        info = {"mimetype": upload.media_type, "size": upload.size}
        return self._send(request, {"msgtype": msgtype, "body": upload.name, "url": uri, "info": info})

    def _send(self, request: SendRequest, event: dict[str, Any]) -> str:
        room, thread = request.target.chat_id, request.target.thread_id
        if room.startswith("#"):
            room = self._call("GET", f"client/v3/directory/room/{quote(room, safe='')}", "room_id")
        event["m.mentions"] = {}  # without this, servers look for @room and for names in the text
        if self.takes_replies(request.target):
            event[OURS] = True
        if thread:
            event["m.relates_to"] = {"rel_type": "m.thread", "event_id": thread}
        if replied_to := request.message.in_reply_to:
            event.setdefault("m.relates_to", {})["m.in_reply_to"] = {"event_id": replied_to}
        path = f"client/v3/rooms/{quote(room, safe='')}/send/m.room.message/{request.key}"
        return Ack("event", room, self._call("PUT", path, "event_id", json=event))

    def _call(self, method: str, path: str, wanted: str, **options: Any) -> str:
        return str(self.call(method, path, wanted, self.timeout, **options)[wanted])

    def call(self, method: str, path: str, wanted: str, timeout: float, **options: Any) -> dict[str, Any]:
        """The answer, which has the field `wanted`."""
        config = self.settings.platforms.matrix
        headers = {"authorization": f"Bearer {secret(config.token)}"}
        headers |= options.pop("headers", {})
        reply = http.request(method, f"{config.api_url}/_matrix/{path}", timeout, headers=headers, **options)
        body, event = reply.json(), options.get("json", {})
        if reply.ok and body.get(wanted):
            return body
        code, wait = body.get("errcode"), body.get("retry_after_ms")
        answer = f"HTTP {reply.status} {code} {body.get('error', '')}" if code else ""
        if code in ("M_UNKNOWN_TOKEN", "M_MISSING_TOKEN", "M_USER_DEACTIVATED"):
            raise RejectedError(answer)
        if reply.status in (400, 404) and code in ("M_UNKNOWN", "M_NOT_FOUND") and "m.relates_to" in event:
            raise ThreadGoneError(answer)
        if code in ("M_BAD_JSON", "M_TOO_LARGE") and "formatted_body" in event:
            raise MarkupRefusedError(answer)
        raise reply.failure(answer, wait / 1000 if isinstance(wait, int | float) else None)


def _text(lines: Sequence[Line], rich: bool) -> dict[str, Any]:
    formatted = {"format": "org.matrix.custom.html", "formatted_body": html(lines)} if rich else {}
    return {"msgtype": "m.text", "body": plain(lines), **formatted}
