"""Discord, by bot token or incoming webhook."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl

from matins.core.model.entry import Pace
from matins.core.model.target import Target
from matins.core.settings import Settings
from matins.core.settings.platforms import BotOrWebhook
from matins.delivery.platforms import http
from matins.delivery.platforms.base import SendRequest, Upload, secret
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
_FORUM = (220001, 50008)  # what a forum answers a webhook and a bot that name no thread
_POSTS_KEPT = 256
_AGENT = {"user-agent": "DiscordBot (matins, 1)"}


class Discord(BotOrWebhookAdapter):
    platform = "discord"
    limit = 2000  # code points
    address_pattern = r"(\d{1,20}|webhook)(?::(\d{1,20}))?"
    address_fix = "write discord:CHANNEL[:THREAD] with numeric ids, or discord: and an incoming webhook's URL"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._forum_posts: dict[str, str] = {}  # by entry: the thread that its further parts go to

    @property
    def config(self) -> BotOrWebhook:
        return self.settings.platforms.discord

    def paces(self, target: Target) -> list[Pace]:
        return [Pace("discord", 25), Pace(f"discord:{target.chat_id}", 1050)]

    def size(self, lines: Sequence[Line], rich: bool) -> int:
        return len(DiscordMarks().render(lines))

    def send(self, request: SendRequest) -> str:
        return self._post(request, DiscordMarks().render(request.lines) + request.note)

    def largest_file(self, target: Target) -> int:
        return 10 << 20

    def send_file(self, request: SendRequest, upload: Upload) -> str:
        return self._post(request, request.note.strip(), upload)

    def _post(self, request: SendRequest, content: str, file: Upload | None = None) -> str:
        target, entry = request.target, request.key.partition("-")[0]
        body: dict[str, Any] = {"content": content, "allowed_mentions": {"parse": []}}
        thread = target.thread_id or self._forum_posts.get(entry)
        reply = self._message(request, thread, body, file)
        if not thread and reply.json().get("code") in _FORUM:
            reply = self._forum_post(request, body, file)
            if opened := reply.ok and reply.json().get("channel_id" if self.webhook(target) else "id"):
                self._forum_posts = dict([*self._forum_posts.items(), (entry, str(opened))][-_POSTS_KEPT:])
        if not (reply.ok and reply.json().get("id")):
            raise _failure(reply)
        return f"message {reply.json()['id']}"

    def _message(
        self, request: SendRequest, thread: str | None, body: dict[str, Any], file: Upload | None
    ) -> http.Reply:
        if webhook := self.webhook(request.target):
            return self._to_webhook(webhook, thread, body, file)
        # Discord remembers a nonce for only a few minutes, so a resend is marked as well.
        once = {"nonce": request.key, "enforce_nonce": True}
        return self._as_bot(f"{thread or request.target.chat_id}/messages", body | once, file)

    def _forum_post(self, request: SendRequest, body: dict[str, Any], file: Upload | None) -> http.Reply:
        """A forum has only threads, so each result opens one."""
        name = request.message.subject[:100]
        if webhook := self.webhook(request.target):
            return self._to_webhook(webhook, None, body | {"thread_name": name}, file)
        return self._as_bot(f"{request.target.chat_id}/threads", {"name": name, "message": body}, file)

    def _to_webhook(
        self, webhook: str, thread: str | None, body: dict[str, Any], file: Upload | None
    ) -> http.Reply:
        url, _, query = webhook.partition("?")
        # Without `wait`, a message that was not saved gives no error.
        params = dict(parse_qsl(query)) | ({"thread_id": thread} if thread else {}) | {"wait": "true"}
        return http.request("POST", url, self.timeout, params=params, headers=_AGENT, **_payload(body, file))

    def _as_bot(self, path: str, body: dict[str, Any], file: Upload | None) -> http.Reply:
        url = f"{self.config.api_url}/channels/{path}"
        headers = _AGENT | {"authorization": f"Bot {secret(self.config.token)}"}
        return http.request("POST", url, self.timeout, headers=headers, **_payload(body, file))


def _payload(body: dict[str, Any], file: Upload | None) -> dict[str, Any]:
    return (
        {
            "data": {"payload_json": json.dumps(body)},
            "files": {"files[0]": (file.name, file.stream(), file.media_type)},
        }
        if file
        else {"json": body}
    )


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
