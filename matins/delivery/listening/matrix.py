"""Matrix's /sync."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from matins.core.model.target import ChatPlace, Target
from matins.core.model.time import SECOND
from matins.delivery.listening.base import LONG_POLL, MOST_READ, Batch, Heard, Listener
from matins.delivery.platforms.http import dig
from matins.delivery.platforms.matrix import OURS, Matrix

_NOTHING = {"not_types": ["*"]}
_QUOTE = re.compile(r"\A(?:>.*\n)+\n")  # which older clients put in front of a reply
_ENCRYPTED = "This room is encrypted, and Matins has no keys to read it. Use the link, or a room that is not encrypted."


class MatrixListener(Listener):
    def poll(self, cursor: str) -> Batch:
        users = self.settings.platforms.matrix.allowed_users
        wanted = {"types": ["m.room.message", "m.room.encrypted"], "senders": users, "limit": 20}
        room = {"timeline": wanted, "state": _NOTHING, "ephemeral": _NOTHING, "account_data": _NOTHING}
        only = json.dumps({"room": room, "presence": _NOTHING, "account_data": _NOTHING})
        since = {"since": cursor, "timeout": LONG_POLL * SECOND} if cursor else {}
        answer = self._get("sync", "next_batch", filter=only, set_presence="offline", **since)

        heard = []
        for room_id, news in (dig(answer, "rooms", "join") or {}).items():
            timeline = news.get("timeline", {})
            gap = cursor and timeline.get("limited") and timeline.get("prev_batch")
            events = [
                *(self._between(room_id, cursor, gap, wanted) if gap else ()),
                *timeline.get("events", []),
            ]
            heard += [_heard(room_id, each) for each in events if _is_new_word(each)]
        return Batch(heard, answer["next_batch"])

    def _between(self, room_id: str, start: str, end: str, wanted: object) -> Iterator[dict[str, Any]]:
        """What a sync has left out, since there was much."""
        path = f"rooms/{quote(room_id, safe='')}/messages"
        query = {"to": end, "dir": "f", "filter": json.dumps(wanted)}
        while True:
            page = self._get(path, "start", **query, **{"from": start})
            yield from page.get("chunk", [])
            if not (page.get("chunk") and page.get("end")):
                return
            start = page["end"]

    def _get(self, path: str, wanted: str, **query: object) -> dict[str, Any]:
        return Matrix(self.settings).call(
            "GET", f"client/v3/{path}", wanted, LONG_POLL + 10, params=query, most_read=MOST_READ
        )


def _is_new_word(event: dict[str, Any]) -> bool:
    """Not an edit. Nor a message of our own, which has a listed sender if the token is that person's."""
    is_edit = dig(event, "content", "m.relates_to", "rel_type") == "m.replace"
    return bool(event.get("content")) and not (is_edit or dig(event, "content", OURS))


def _heard(room_id: str, event: dict[str, Any]) -> Heard:
    content = event["content"]
    relation = content.get("m.relates_to")
    thread = dig(relation, "event_id") if dig(relation, "rel_type") == "m.thread" else None
    # In a thread, clients name the latest message as the one replied to, and say that they only fall back on it.
    replied_to = None if dig(relation, "is_falling_back") else dig(relation, "m.in_reply_to", "event_id")
    text = str(content.get("body", "")) if content.get("msgtype") == "m.text" else ""
    unreadable = _ENCRYPTED if event["type"] == "m.room.encrypted" else "Only text can be read here. Type it."
    target = Target(platform="matrix", chat_id=room_id, thread_id=thread and str(thread))
    return Heard(
        event["event_id"],
        ChatPlace(target=target, message_id=event["event_id"]),
        event["sender"],
        at=event["origin_server_ts"],
        text=_QUOTE.sub("", text) if relation else text,
        unreadable="" if text else unreadable,
        about=tuple(str(each) for each in (replied_to, thread) if each),
    )
