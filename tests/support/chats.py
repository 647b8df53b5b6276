"""Telegram and Slack with people in their chats, as each platform's reference describes it."""

import threading
import time
from itertools import count
from urllib.parse import parse_qsl

from tests.support.http_server import Response
from tests.support.platforms import TOKEN, Slack, Telegram

ANN, STRANGER = 1001, 2002


class TelegramChat(Telegram):
    """An update is kept until an offset passes it. A second poller ends the first one's poll with a 409."""

    def __init__(self, long_polls=False):
        super().__init__()
        self.messages, self.updates, self.toasts, self.polls = [], [], [], 0
        self.without_buttons = []
        self.clock, self.taken = time.time, False
        self._long_polls, self._ids, self._news = long_polls, count(100), threading.Condition()

    @property
    def listening(self):
        return {"telegram": self.settings["telegram"] | {"listen": True, "allowed_users": [ANN]}}

    @property
    def buttons(self):
        rows = self.messages[-1].get("reply_markup", {}).get("inline_keyboard", [])
        return {button["text"]: button["callback_data"] for row in rows for button in row}

    def write(self, text, to=None, user=ANN, chat=555, **more):
        place = {"id": chat, "type": "private" if chat > 0 else "supergroup"}
        message = {
            "message_id": next(self._ids),
            "from": _user(user),
            "chat": place,
            "date": int(self.clock()),
        }
        message |= ({"text": text} if text else {}) | ({"reply_to_message": to} if to else {}) | more
        self._add({"message": message})
        return message

    def press(self, label, user=ANN, on=None):
        message = on or self.messages[-1]
        [data] = [
            b["callback_data"]
            for row in message["reply_markup"]["inline_keyboard"]
            for b in row
            if b["text"] == label
        ]
        self._add(
            {
                "callback_query": {
                    "id": str(next(self._ids)),
                    "from": _user(user),
                    "message": message,
                    "data": data,
                }
            }
        )

    def handle(self, request):
        if request.path == f"/bot{TOKEN}/getUpdates":
            return self._poll(request.json)
        if request.path == f"/bot{TOKEN}/answerCallbackQuery":
            assert len(request.json["text"]) <= 200
            self.toasts.append(request.json["text"])
            return Response(200, {"ok": True, "result": True})
        if request.path == f"/bot{TOKEN}/editMessageReplyMarkup":
            self.without_buttons.append(request.json["message_id"])
            return Response(200, {"ok": True, "result": True})
        if not (response := super().handle(request)).body["ok"]:
            return response
        body = request.json
        message = body | {"message_id": next(self._ids), "chat": {"id": int(body["chat_id"])}}
        message |= {"is_topic_message": True} if "message_thread_id" in body else {}
        self.messages.append(message)
        assert all(len(data.encode()) <= 64 for data in self.buttons.values())
        return Response(200, {"ok": True, "result": message})

    def _add(self, update):
        with self._news:
            self.updates.append({"update_id": next(self._ids)} | update)
            self._news.notify_all()

    def _poll(self, body):
        with self._news:
            mine = self.polls = self.polls + 1
            self._news.notify_all()
            self.updates[:] = [each for each in self.updates if each["update_id"] >= body.get("offset", 0)]
            self._news.wait_for(
                lambda: self.updates or self.polls != mine, body["timeout"] * self._long_polls
            )
            if self.taken or self.polls != mine:
                said = "Conflict: terminated by other getUpdates request"
                return Response(409, {"ok": False, "error_code": 409, "description": said})
            return Response(200, {"ok": True, "result": self.updates[:100]})


def _user(id):
    return {"id": id, "is_bot": False, "first_name": "Ann" if id == ANN else "Sam"}


class SlackChat(Slack):
    """A thread's first message comes with each page of its replies. The history has no replies, and is newest first."""

    def __init__(self):
        super().__init__()
        self.messages, self.clock, self._ids = [], time.time, count(1)
        self.closed = {}  # channels that cannot be read, each with its error

    @property
    def listening(self):
        return {"slack": self.settings["slack"] | {"listen": True, "allowed_users": [f"U{ANN}"]}}

    def write(self, text, to=None, user=ANN, **more):
        thread = {"thread_ts": to.get("thread_ts", to["ts"])} if to else {}
        ts = f"{int(self.clock())}.{next(self._ids):06}"
        self.messages.append({"type": "message", "user": f"U{user}", "text": text, "ts": ts} | thread | more)
        return self.messages[-1]

    def handle(self, request):
        if not request.path.startswith("/conversations."):
            response, thread = super().handle(request), request.json.get("thread_ts")
            posted = self.write(request.json["text"], thread and {"ts": thread}, user="BOT", bot_id="B1")
            return Response(200, response.body | {"ts": posted["ts"]})
        assert request.headers["authorization"] == f"Bearer {TOKEN}"
        query = dict(parse_qsl(request.body.decode()))
        if query["channel"] in self.closed:
            return Response(200, {"ok": False, "error": self.closed[query["channel"]]})
        assert query["channel"] == "C0123"
        thread, start = query.get("ts"), int(query.get("cursor", 0))
        found = [
            each for each in self.messages if each.get("thread_ts") == thread and each["ts"] > query["oldest"]
        ]
        page = (found if thread else found[::-1])[start : start + 2]
        more = {"next_cursor": str(start + 2) if found[start + 2 :] else ""}
        first = [each for each in self.messages if each["ts"] == thread]
        return Response(200, {"ok": True, "messages": first + page, "response_metadata": more})
