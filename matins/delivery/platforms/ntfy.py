"""ntfy. It has no threads, no mentions and no idempotency key."""

import json
import time
from base64 import b64encode
from collections.abc import Sequence
from typing import IO
from urllib.parse import urlencode

from matins.core.model.entry import Pace
from matins.core.model.target import Target
from matins.delivery.platforms import http
from matins.delivery.platforms.base import ChatAdapter, SendRequest, Upload, secret
from matins.delivery.platforms.errors import RejectedError, WaitError
from matins.delivery.text.lines import Line
from matins.delivery.text.marks import CommonMark
from matins.delivery.text.render import plain

_TOO_FAST, _DAILY_LIMITS = 42901, (42905, 42908)  # it sends no Retry-After with these
_MOST_BUTTONS = 3
_NO_ACCESS = 40301  # the topic needs a token, or another one


class Ntfy(ChatAdapter):
    platform = "ntfy"
    shows_subject = True
    limit = 4096  # bytes

    def target(self, address: str) -> Target:
        return self._matching(
            address, r"([\w-]{1,64})", "write ntfy:TOPIC, in up to 64 letters, digits, - and _"
        )

    def home(self) -> str | None:
        return self.settings.platforms.ntfy.home

    def paces(self, target: Target) -> list[Pace]:
        return [Pace("ntfy", 5000, burst=55)]

    def warnings(self, target: Target) -> list[str]:
        unused = (
            "platforms.ntfy.allowed_users has no effect: whoever can read the topic can answer its questions."
        )
        return [unused] * bool(self.settings.platforms.ntfy.allowed_users)

    def daily_limit(self) -> int | None:
        config = self.settings.platforms.ntfy
        return 250 if config.api_url == "https://ntfy.sh" and not config.token else None

    def size(self, lines: Sequence[Line], rich: bool) -> int:
        return len((CommonMark().render(lines) if rich else plain(lines)).encode())

    def send(self, request: SendRequest) -> str:
        text, marked = plain(request.lines), request.rich and CommonMark().render(request.lines)
        # A phone's notification shows Markdown as it is typed. That reads well, unless it has escapes.
        if marked and marked.count("\\") == text.count("\\"):
            return self._publish(request, marked + request.note, {"x-markdown": "yes"})
        return self._publish(request, text + request.note, {})

    def largest_file(self, target: Target) -> int:
        return 2_000_000 if self.daily_limit() else 15_000_000  # with no account; and a server's default

    def send_file(self, request: SendRequest, upload: Upload) -> str:
        headers = {
            "x-filename": _header(upload.name),
            "x-message": _header(request.note.strip() or upload.name),
        }
        return self._publish(request, upload.stream(), headers)

    def _publish(self, request: SendRequest, content: str | IO[bytes], headers: dict[str, str]) -> str:
        config = self.settings.platforms.ntfy
        headers["x-title"] = _header(request.message.subject)
        if request.message.is_alert:
            headers |= {"x-tags": "warning", "x-priority": "high"}
        if question := request.message.question:
            buttons = request.buttons if config.listen and len(request.buttons) <= _MOST_BUTTONS else []
            headers["x-actions"] = _header(json.dumps(_actions(question.url, buttons)))
        if config.token:
            headers["authorization"] = f"Bearer {secret(config.token)}"
        url = f"{config.api_url}/{request.target.chat_id}"
        reply = http.request("POST", url, self.timeout, content=content, headers=headers)
        body = reply.json()
        if reply.ok and body.get("id"):
            return f"message {body['id']}"
        answer = f"HTTP {reply.status} {body['error']} ({body.get('code')})" if "error" in body else ""
        if (code := body.get("code")) == _TOO_FAST:
            raise WaitError(answer, reply.retry_after() or 10)
        if code in _DAILY_LIMITS:
            # A day ends at midnight UTC, unless the server says otherwise. Shorter waits would use the ladder up first.
            raise WaitError(answer, reply.retry_after() or min(86_460 - time.time() % 86_400, 3 * 3600))
        if code == _NO_ACCESS:
            raise RejectedError(answer)
        raise reply.failure(answer)


def _actions(url: str, choices: list[str]) -> list[dict[str, object]]:
    """The phone itself posts an answer to the link."""
    post = {
        "action": "http",
        "url": url,
        "headers": {"content-type": "application/x-www-form-urlencoded"},
        "clear": True,
    }
    buttons = [post | {"label": each, "body": urlencode({"answer": each})} for each in choices]
    return buttons or [{"action": "view", "label": "Answer", "url": url}]


def _header(text: str) -> str:
    """RFC 2047 for anything but plain words, so that no text can become a header of its own."""
    simple = text.isascii() and text.isprintable() and "=?" not in text
    return text if simple else f"=?UTF-8?B?{b64encode(text.encode()).decode()}?="
