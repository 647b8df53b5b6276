"""Telegram's Bot API. It has no idempotency key."""

import re
from collections.abc import Sequence
from typing import Any

from matins.core.model.entry import Pace
from matins.core.model.target import Target
from matins.delivery.platforms import http
from matins.delivery.platforms.base import Ack, ChatAdapter, SendRequest, Upload, secret
from matins.delivery.platforms.errors import (
    MarkupRefusedError,
    MovedError,
    PermanentError,
    RejectedError,
    SendError,
    ThreadGoneError,
)
from matins.delivery.text.html import TELEGRAM_MENTION, telegram_html
from matins.delivery.text.lines import Line
from matins.delivery.text.render import plain, utf16_length

_MARKUP = ("can't parse entities", "entities_too_long", "entity_", "url")
_THREAD = ("thread not found", "topic_closed", "topic_deleted")
_GENERAL = 1  # a forum's first topic, which Telegram knows only as no thread
_MOST_ENTITIES = 100  # it ignores any more, so styles and links would be lost, and an @name would notify
_LARGEST_PHOTO = 10_000_000
_ENTITY = re.compile(r"<pre><code|<[a-z]")


class Telegram(ChatAdapter):
    platform = "telegram"
    chats_move = True
    limit = 4096  # whether that is code points or UTF-16 units is disputed; the second is safe either way

    def target(self, address: str) -> Target:
        pattern = r"(-?[1-9]\d{0,18}|@[A-Za-z]\w{3,31})(?::(?:topic:)?(\d{1,10}))?"
        return self._matching(
            address, pattern, "write telegram:CHAT[:THREAD], as in telegram:-1001234567890:42"
        )

    def home(self) -> str | None:
        return self.settings.platforms.telegram.home

    def lacks(self, target: Target) -> str | None:
        return (
            None
            if self.settings.platforms.telegram.token
            else "TELEGRAM_BOT_TOKEN, or token under [platforms.telegram]"
        )

    def takes_replies(self, target: Target) -> bool:
        return self.settings.platforms.telegram.listen

    def paces(self, target: Target) -> list[Pace]:
        chat = f"telegram:{target.chat_id}"
        in_group = [Pace(f"{chat}:minute", 4050, burst=5)] if target.chat_id[0] in "-@" else []  # 20 a minute
        return [Pace("telegram", 35), Pace(chat, 1050), *in_group]

    def size(self, lines: Sequence[Line], rich: bool) -> int:
        return utf16_length(telegram_html(lines) if rich else plain(lines))

    def fits(self, lines: Sequence[Line], rich: bool) -> bool:
        entities = _ENTITY.findall(telegram_html(lines)) if rich else TELEGRAM_MENTION.findall(plain(lines))
        return len(entities) <= _MOST_ENTITIES and super().fits(lines, rich)

    def send(self, request: SendRequest) -> str:
        text = (telegram_html(request.lines) if request.rich else plain(request.lines)) + request.note
        body: dict[str, Any] = {
            **_place(request.target),
            "text": text,
            "link_preview_options": {"is_disabled": True},
        }
        if request.rich:
            body["parse_mode"] = "HTML"
        elif names := list(TELEGRAM_MENTION.finditer(text)):
            # Marking each @name as code keeps it from notifying anyone, and leaves the text as it is.
            body["entities"] = [
                {"type": "code", "offset": utf16_length(text[: name.start()]), "length": len(name[0])}
                for name in names
            ]
        if replied_to := request.message.in_reply_to:
            body["reply_parameters"] = {"message_id": int(replied_to), "allow_sending_without_reply": True}
        if request.buttons and self.takes_replies(request.target):
            body["reply_markup"] = {
                "inline_keyboard": _keyboard(request.message.question_id, request.buttons)
            }
        return self._post(request, "sendMessage", json=body)

    def largest_file(self, target: Target) -> int:
        return 50_000_000

    def send_file(self, request: SendRequest, upload: Upload) -> str:
        fields = {**_place(request.target), "caption": request.note.strip()}

        def send(method: str, field: str) -> str:
            return self._post(
                request, method, data=fields, files={field: (upload.name, upload.stream(), upload.media_type)}
            )

        if upload.media_type in ("image/png", "image/jpeg") and upload.size <= _LARGEST_PHOTO:
            try:
                return send("sendPhoto", "photo")
            except PermanentError as error:  # such as one that is very long and narrow
                if type(error) not in (PermanentError, MarkupRefusedError):
                    raise
        return send("sendDocument", "document")

    def call(self, method: str, timeout: float, **options: Any) -> http.Reply:
        config = self.settings.platforms.telegram
        return http.request(
            "POST", f"{config.api_url}/bot{secret(config.token)}/{method}", timeout, **options
        )

    def _post(self, request: SendRequest, method: str, **options: Any) -> str:
        body = (reply := self.call(method, self.timeout, **options)).json()
        if body.get("ok") is True:
            chat = http.dig(body, "result", "chat", "id") or request.target.chat_id
            return Ack("message", chat, http.dig(body, "result", "message_id"))
        if "sent message was immediately deleted" in str(body.get("description")):
            return "sent, and at once deleted in the chat"
        raise failure(reply)


def _place(target: Target) -> dict[str, Any]:
    thread = int(target.thread_id or _GENERAL)
    return {"chat_id": target.chat_id} | ({} if thread == _GENERAL else {"message_thread_id": thread})


def _keyboard(question_id: str | None, choices: list[str]) -> list[list[dict[str, str]]]:
    """A button's data holds 64 bytes, so it has the choice's number."""
    buttons = [
        {"text": each, "callback_data": f"{question_id}:{number}"} for number, each in enumerate(choices)
    ]
    return [buttons] if len("".join(choices)) <= 24 and len(choices) <= 4 else [[each] for each in buttons]


def failure(reply: http.Reply) -> SendError:
    body = reply.json()
    if isinstance(code := body.get("error_code"), int) and code >= 400:
        reply = http.Reply(code, reply.headers, reply.body)
    description = str(body.get("description", ""))
    answer = f"HTTP {reply.status} {description}" if description else str(reply)
    # Telegram tells its kinds of 400 apart only by their text.
    if moved := http.dig(body, "parameters", "migrate_to_chat_id"):
        return MovedError(answer, str(moved))
    if reply.status == 404 and description == "Not Found":  # the token is in the path, and is malformed
        return RejectedError(answer)
    if reply.status == 400 and any(sign in description.lower() for sign in _THREAD):
        return ThreadGoneError(answer)
    if reply.status == 400 and any(sign in description.lower() for sign in _MARKUP):
        return MarkupRefusedError(answer)
    return reply.failure(answer, wait=http.dig(body, "parameters", "retry_after"))
