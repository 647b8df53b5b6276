"""Slack, by bot token or incoming webhook. It has no idempotency key."""

from collections.abc import Sequence
from typing import Any

from matins.core.model.entry import Pace
from matins.core.model.target import Target
from matins.core.model.time import SECOND
from matins.core.settings import Settings
from matins.core.settings.platforms import BotOrWebhook
from matins.delivery.platforms import http
from matins.delivery.platforms.base import Ack, SendRequest, Upload, secret
from matins.delivery.platforms.bot_or_webhook import BotOrWebhookAdapter
from matins.delivery.platforms.errors import (
    MarkupRefusedError,
    PermanentError,
    RejectedError,
    SendError,
    ThreadGoneError,
    TransientError,
    UnknownOutcomeError,
    WaitError,
)
from matins.delivery.text.lines import Line
from matins.delivery.text.marks import SlackMarks, slack_escape
from matins.delivery.text.render import plain, utf16_length

_ERRORS: dict[type[SendError], str] = {
    TransientError: "ratelimited rate_limited service_unavailable request_timeout team_added_to_org org_login_required",
    RejectedError: "invalid_auth not_authed token_revoked token_expired account_inactive missing_scope "
    "not_allowed_token_type invalid_token no_service no_service_id no_team no_active_hooks",
    UnknownOutcomeError: "internal_error fatal_error",
    ThreadGoneError: "thread_not_found invalid_thread_ts cannot_reply_to_message restricted_action_thread_locked",
    MarkupRefusedError: "invalid_blocks invalid_blocks_format invalid_payload",
}
_KIND_OF = {code: kind for kind, codes in _ERRORS.items() for code in codes.split()}
_CHANNEL_LETTERS = "CDG"


class Slack(BotOrWebhookAdapter):
    platform = "slack"
    polls_threads = True
    limit = 4000  # past this Slack splits a message itself, through code fences too
    address_pattern = r"([CDGUW][A-Z0-9]{2,20}|#[a-z0-9_.-]{1,80}|webhook)(?::(\d{1,12}\.\d{1,6}))?"
    address_fix = "write slack:CHANNEL[:TS], as in slack:C0123456789, or slack: and an incoming webhook's URL"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._channel_ids: dict[str, str] = {}  # an upload takes no #name and no user's id

    @property
    def config(self) -> BotOrWebhook:
        return self.settings.platforms.slack

    def takes_replies(self, target: Target) -> bool:
        return self.settings.platforms.slack.listen and not self.webhook(target)

    def sent_at(self, ack: Ack) -> float | None:
        return float(ack.message_id) * SECOND if ack.message_id[:1].isdigit() else None

    def paces(self, target: Target) -> list[Pace]:
        return [Pace("slack", 200, burst=20), Pace(f"slack:{target.chat_id}", 1050)]

    def size(self, lines: Sequence[Line], rich: bool) -> int:
        return utf16_length(_text(lines, rich))

    def send(self, request: SendRequest) -> str:
        text = _text(request.lines, request.rich) + request.note
        body = {"text": text, "mrkdwn": request.rich, "unfurl_links": False, **_thread(request.target)}
        if url := self.webhook(request.target):
            reply = http.request("POST", url, self.timeout, json=body)
            if not reply.ok:
                raise _failure(reply, reply.body.decode(errors="replace").strip())
            return f"HTTP {reply.status}"
        chat = request.target.chat_id
        posted = self.call("chat.postMessage", json={"channel": chat, **body})
        if chat[0] not in _CHANNEL_LETTERS and posted.get("channel"):
            self._channel_ids[chat] = str(posted["channel"])
        return Ack("message", posted.get("channel") or chat, posted.get("ts"))

    def largest_file(self, target: Target) -> int:
        return 0 if self.webhook(target) else 10**9

    def send_file(self, request: SendRequest, upload: Upload) -> str:
        chat = request.target.chat_id
        if not (channel_id := chat if chat[0] in _CHANNEL_LETTERS else self._channel_ids.get(chat)):
            raise PermanentError("Another process sent the first part, and only it learned the channel's id")
        try:
            slot = self.call(
                "files.getUploadURLExternal", data={"filename": upload.name, "length": upload.size}
            )
            if not (
                reply := http.request(
                    "POST", str(slot.get("upload_url")), self.timeout, content=upload.stream()
                )
            ).ok:
                raise reply.failure()
        except UnknownOutcomeError as error:  # nobody sees the file until the last step
            raise TransientError(str(error)) from None
        shared = {
            "channel_id": channel_id,
            "initial_comment": request.note.strip(),
            **_thread(request.target),
        }
        self.call("files.completeUploadExternal", json={"files": [{"id": slot.get("file_id")}], **shared})
        return f"file {slot.get('file_id')}"

    def call(self, method: str, **options: Any) -> dict[str, Any]:
        headers = {"authorization": f"Bearer {secret(self.config.token)}"}
        reply = http.request(
            "POST", f"{self.config.api_url}/{method}", self.timeout, headers=headers, **options
        )
        if (body := reply.json()).get("ok") is not True:
            raise _failure(reply, str(body.get("error", "")))
        return body


def _text(lines: Sequence[Line], rich: bool) -> str:
    return SlackMarks().render(lines) if rich else slack_escape(plain(lines))


def _thread(target: Target) -> dict[str, str]:
    return {"thread_ts": target.thread_id} if target.thread_id else {}


def _failure(reply: http.Reply, code: str) -> SendError:
    """The API's failures come as HTTP 200 with a code."""
    kind = _KIND_OF.get(code, PermanentError if reply.ok and code else None)
    if kind is TransientError and (seconds := reply.retry_after()) is not None:
        return WaitError(code, seconds)
    return kind(code) if kind else reply.failure()
