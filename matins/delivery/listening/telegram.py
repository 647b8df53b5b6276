"""Telegram's getUpdates. An offset confirms all that came before it, so the cursor moves only once that is done."""

import re
from contextlib import suppress
from typing import Any

from matins.core.model.target import ChatPlace, Target
from matins.core.model.time import SECOND
from matins.delivery.listening.base import LONG_POLL, MOST_READ, Batch, Heard, Listener, Press, TakenError
from matins.delivery.platforms.errors import SendError
from matins.delivery.platforms.http import dig
from matins.delivery.platforms.telegram import Telegram, failure

_TOAST = 190  # characters, of the 200 that it may have


class TelegramListener(Listener):
    def poll(self, cursor: str) -> Batch:
        # After a week with no update, Telegram numbers them anew, perhaps lower. So an offset is sent only once.
        # No `allowed_updates` is sent, since Telegram would keep it for whichever program polls next.
        body = {"timeout": LONG_POLL} | ({"offset": int(cursor)} if cursor else {})
        reply = Telegram(self.settings).call("getUpdates", LONG_POLL + 10, json=body, most_read=MOST_READ)
        answer = reply.json()
        if 409 in (reply.status, answer.get("error_code")):
            raise TakenError(answer.get("description", "Conflict"))
        if not (answer.get("ok") is True and isinstance(updates := answer.get("result"), list)):
            raise failure(reply)
        return Batch(
            list(filter(None, map(_heard, updates))), str(updates[-1]["update_id"] + 1) if updates else ""
        )

    def acknowledge(self, heard: Heard, text: str, *, is_over: bool) -> None:
        telegram, place = Telegram(self.settings), heard.place
        with suppress(SendError):  # a press can be acknowledged for some minutes at most
            body = {"callback_query_id": heard.id, "text": text[:_TOAST] + "…" * (len(text) > _TOAST)}
            telegram.call("answerCallbackQuery", 5, json=body)
            if is_over:
                message = {"chat_id": place.target.chat_id, "message_id": int(place.message_id)}
                telegram.call("editMessageReplyMarkup", 5, json=message)


def _heard(update: dict[str, Any]) -> Heard | None:
    press = update.get("callback_query")
    message = press.get("message") if press else update.get("message")
    if not (message and (user := (press or message).get("from"))):
        return None
    topic = message.get("message_thread_id") if message.get("is_topic_message") else None
    target = Target(platform="telegram", chat_id=str(message["chat"]["id"]), thread_id=topic and str(topic))
    place = ChatPlace(target=target, message_id=str(message["message_id"]))
    who = str(user["id"]), user.get("first_name", "")
    if press:
        button = re.fullmatch(r"([0-9a-f]{16}):([0-9]{1,2})", press.get("data", ""))
        return button and Heard(press["id"], place, *who, press=Press(button[1], int(button[2])))
    replied_to = dig(message, "reply_to_message", "message_id")
    if replied_to == topic:  # so is every message in a topic that replies to nothing
        replied_to = None
    return Heard(
        f"{target.chat_id} {place.message_id}",
        place,
        *who,
        at=message["date"] * SECOND + SECOND - 1,
        text=message.get("text", ""),
        unreadable="" if "text" in message else "Only text can be read here. Type it.",
        about=(str(replied_to),) if replied_to else (),
        is_direct=message["chat"].get("type") == "private",
    )
