"""Discord, by bot token or incoming webhook."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl

from matins.core.model.entry import Pace
from matins.core.model.target import Target
from matins.core.settings.platforms import BotOrWebhook
from matins.delivery.platforms import http
from matins.delivery.platforms.base import SendRequest, secret
from matins.delivery.platforms.bot_or_webhook import BotOrWebhookAdapter
from matins.delivery.platforms.errors import (
    RejectedError,
    SendError,
    ThreadGoneError,
    WaitError,
    WaitForAllError,
)
from matins.delivery.text.lines import Line
from matins.delivery.text.marks import DiscordMarks

_THREAD_GONE = {10003, 50083, 160005}  # unknown, archived, locked
_BAD_WEBHOOK = {10015, 50027}  # unknown, wrong token
_PASSING = {20016, 20028, 20029, 130000}  # slow mode, write limits, overload


class Discord(BotOrWebhookAdapter):
    platform = "discord"
    limit = 2000  # code points
    address_pattern = r"(\d{1,20}|webhook)(?::(\d{1,20}))?"
    address_fix = "write discord:CHANNEL[:THREAD] with numeric ids, or discord: and an incoming webhook's URL"

    @property
    def config(self) -> BotOrWebhook:
        return self.settings.platforms.discord

    def paces(self, target: Target) -> list[Pace]:
        return [Pace("discord", 25), Pace(f"discord:{target.chat_id}", 1050)]

    def size(self, lines: Sequence[Line], rich: bool) -> int:
        return len(DiscordMarks().render(lines))

    def send(self, request: SendRequest) -> str:
        return self._post(request, DiscordMarks().render(request.lines) + request.note)

    def attach(self, request: SendRequest) -> str:
        return self._post(
            request, request.note.strip(), (request.file_name, request.message.content.encode(), "text/plain")
        )

    def _post(self, request: SendRequest, content: str, file: tuple[str, bytes, str] | None = None) -> str:
        target = request.target
        body: dict[str, Any] = {"content": content, "allowed_mentions": {"parse": []}}
        options: dict[str, Any] = {"headers": {"user-agent": "DiscordBot (matins, 1)"}}
        if webhook := self.webhook(target):
            # Without `wait`, a message that was not saved gives no error.
            url, _, query = webhook.partition("?")
            thread = {"thread_id": target.thread_id} if target.thread_id else {}
            options["params"] = dict(parse_qsl(query)) | thread | {"wait": "true"}
        else:
            url = f"{self.config.api_url}/channels/{target.thread_id or target.chat_id}/messages"
            options["headers"]["authorization"] = f"Bot {secret(self.config.token)}"
            # Discord remembers a nonce for only a few minutes, so a resend is marked as well.
            body |= {"nonce": request.key, "enforce_nonce": True}
        options |= (
            {"data": {"payload_json": json.dumps(body)}, "files": {"files[0]": file}}
            if file
            else {"json": body}
        )
        reply = http.request("POST", url, self.timeout, **options)
        if not (reply.ok and reply.json().get("id")):
            raise _failure(reply)
        return f"message {reply.json()['id']}"


def _failure(reply: http.Reply) -> SendError:
    body = reply.json()
    code = body.get("code") if isinstance(body.get("code"), int) else None
    answer = (
        f"HTTP {reply.status} {body['message']}{f' ({code})' if code else ''}" if "message" in body else ""
    )
    if code in _BAD_WEBHOOK:
        return RejectedError(answer)
    if code in _THREAD_GONE:
        return ThreadGoneError(answer)
    error = reply.failure(
        answer, body.get("retry_after"), passing=[reply.status] if code in _PASSING else (408, 429)
    )
    return (
        WaitForAllError(answer, error.seconds)
        if isinstance(error, WaitError) and body.get("global")
        else error
    )
