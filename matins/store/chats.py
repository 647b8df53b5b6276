"""The chats that are listened to: what we have said in them, and how far they have been read."""

from collections.abc import Sequence
from typing import NamedTuple

from matins.core.model.base import Model
from matins.core.model.entry import NewEntry
from matins.core.model.ids import derive
from matins.store.entries import encode_entries
from matins.store.leases import Lease
from matins.store.repository import Repository, text


class Sent(Model):
    """A question, or a run's result."""

    run_id: str
    message_id: str
    at: float  # by the platform's clock, if it tells
    question_id: str | None = None
    is_whole: bool = True


class Thread(NamedTuple):
    chat: str
    id: str  # empty for the chat itself
    first_message: str  # of ours
    latest_at: int


class Position(NamedTuple):
    cursor: str
    since: int


class Chats(Repository):
    def note_sent(self, platform: str, chat: str, thread: str | None, sent: Sent, *, polled: bool) -> None:
        message_id = sent.message_id
        places = [message_id, *filter(None, [thread]), *([""] if sent.question_id else [])]
        threads = [thread or message_id, *([""] if sent.question_id else [])] if polled else []
        self._call(
            "chats/note_sent",
            places=[derive(platform, chat, each) for each in places],
            sent=sent.model_dump_json(),
            platform=platform,
            threads=[f"{chat} {each} {message_id}" for each in threads],
        )

    def sent(self, platform: str, chat: str, place: str = "") -> list[Sent]:
        """In a message or a thread, oldest first. With no `place`: the chat's questions."""
        found = self._read("LRANGE", self._keys.sent + derive(platform, chat, place), 0, -1)
        return list(map(Sent.model_validate_json, found))

    def threads(self, platform: str, since: int) -> list[Thread]:
        flat = self._read("ZRANGEBYSCORE", self._keys.threads + platform, since, "+inf", "WITHSCORES")
        found: dict[tuple[str, str], Thread] = {}
        for member, at in zip(flat[::2], flat[1::2], strict=True):
            chat, id, message = text(member).split(" ")
            first = found[chat, id].first_message if (chat, id) in found else message
            found[chat, id] = Thread(chat, id, first, int(float(at)))
        return list(found.values())

    def listen(self, lease: Lease, account: str, length: int) -> Position | None:
        """`lease` names a platform. None if another process has it."""
        answer = self._call(
            "chats/listen", platform=lease.id, token=lease.token, account=account, lease=length
        )
        return Position(text(answer[0]), int(answer[1])) if answer else None

    def advance(self, lease: Lease, account: str, cursor: str, entries: Sequence[NewEntry]) -> bool:
        """False if the lease was taken."""
        encoded, messages = encode_entries(entries, first_blob=1)
        place = {"platform": lease.id, "token": lease.token, "account": account}
        return bool(self._call("chats/advance", messages, cursor=cursor, entries=encoded, **place))
