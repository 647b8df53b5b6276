"""Slack, by reading our own messages' threads in turn. Socket Mode would take events from an app's other programs."""

import html
import json
import math
import re
import threading
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from matins.core.model.target import ChatPlace, Target
from matins.core.model.time import DAY, MINUTE, SECOND
from matins.core.settings import Settings
from matins.delivery.listening.base import MOST_READ, Batch, Heard, Listener
from matins.delivery.platforms.errors import PermanentError, RejectedError, ThreadGoneError
from matins.delivery.platforms.http import dig
from matins.delivery.platforms.slack import Slack
from matins.store import Store
from matins.store.chats import Thread

GAP = 1.25  # seconds: each method takes 50 calls a minute
_REST = 300.0  # seconds, for a chat that the bot may not read
_FOLLOWED_FOR = 7 * DAY
_BY_PEOPLE = (None, "thread_broadcast", "file_share")
_LINK = re.compile(r"<((?:https?|mailto):[^|>]*)(?:\|([^>]*))?>")


class _Refusal(NamedTuple):
    why: str
    until: float


class SlackListener(Listener):
    def __init__(self, settings: Settings, store: Store, stopping: threading.Event) -> None:
        super().__init__(settings, store, stopping)
        self._polled_at: dict[str, float] = {}
        self._refused: dict[str, _Refusal] = {}  # by chat

    def poll(self, cursor: str) -> Batch:
        """The cursor has the last message that was read in each thread."""
        self._stopping.wait(GAP)
        now, known = self._store.now(), json.loads(cursor or "{}")
        threads = {
            f"{each.chat} {each.id}": each for each in self._store.chats.threads("slack", now - _FOLLOWED_FOR)
        }
        chats = {each.chat for each in threads.values()}
        self._refused = {chat: each for chat, each in self._refused.items() if chat in chats}
        resting = {chat for chat, each in self._refused.items() if each.until > time.monotonic()}
        if not (readable := [name for name, each in threads.items() if each.chat not in resting]):
            return Batch([], cursor, self._problem())

        def urgency(name: str) -> float:
            """Most answers come soon, and are written in a thread."""
            waited, thread = time.monotonic() - self._polled_at.get(name, 0), threads[name]
            return waited / math.sqrt(max(now - thread.latest_at, 0) + MINUTE) / (1 if thread.id else 4)

        name = max(readable, key=urgency)
        self._polled_at[name], last = time.monotonic(), known.get(name, threads[name].first_message)
        messages = sorted(
            (each for each in self._read(threads[name], last) if _order(each["ts"]) > _order(last)),
            key=lambda each: _order(each["ts"]),
        )
        known = {each: known[each] for each in known.keys() & threads.keys()} | (
            {name: messages[-1]["ts"]} if messages else {}
        )
        heard = [_heard(threads[name], each) for each in messages if _is_new_word(each, threads[name])]
        return Batch(heard, json.dumps(known, sort_keys=True), self._problem())

    def _problem(self) -> str:
        return "; ".join(f"{each.why} in {chat}" for chat, each in sorted(self._refused.items()))

    def _read(self, thread: Thread, after: str) -> Iterator[dict[str, Any]]:
        method = "conversations.replies" if thread.id else "conversations.history"
        fields = {"channel": thread.chat, "oldest": after, "limit": 100} | (
            {"ts": thread.id} if thread.id else {}
        )
        while True:
            try:
                page = Slack(self.settings).call(method, data=fields, most_read=MOST_READ)
            except ThreadGoneError:
                return
            except PermanentError as error:
                # Each kind of chat has a scope of its own, so the others may still be read.
                if isinstance(error, RejectedError) and str(error) != "missing_scope":
                    raise
                self._refused[thread.chat] = _Refusal(str(error), time.monotonic() + _REST)
                return
            self._refused.pop(thread.chat, None)
            yield from page.get("messages", [])
            if not (following := dig(page, "response_metadata", "next_cursor")):
                return
            fields["cursor"] = following
            self._stopping.wait(GAP)


def _order(ts: str) -> tuple[int, ...]:
    return tuple(map(int, ts.split(".")))


def _is_new_word(message: dict[str, Any], thread: Thread) -> bool:
    """A reply that is also sent to the channel is heard in its thread."""
    by_person = "user" in message and "bot_id" not in message and message.get("subtype") in _BY_PEOPLE
    return by_person and bool(thread.id or message.get("thread_ts", message["ts"]) == message["ts"])


def _heard(thread: Thread, message: dict[str, Any]) -> Heard:
    target = Target(platform="slack", chat_id=thread.chat, thread_id=thread.id or None)
    text = html.unescape(_LINK.sub(lambda link: link[2] or link[1], message.get("text", "")))
    return Heard(
        f"{thread.chat} {message['ts']}",
        ChatPlace(target=target, message_id=message["ts"]),
        message["user"],
        at=float(message["ts"]) * SECOND,
        text=text,
        unreadable="" if text else "Only text can be read here. Type it.",
        about=(thread.id,) if thread.id else (),
        is_direct=thread.chat.startswith("D"),
    )
