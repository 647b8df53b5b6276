"""What all delivery processes must know about a platform: how fast it may be sent to, and which chats moved."""

import time
from collections.abc import Sequence

from matins.core.model.entry import Pace
from matins.core.model.ids import derive
from matins.core.model.target import Target
from matins.core.model.time import SECOND
from matins.store.repository import Repository, text


class Pacing(Repository):
    def take(self, paces: Sequence[Pace]) -> int:
        """Count one request against each limit and return 0; or count none, and return how long to wait."""
        return int(self._call("entries/take_pace", paces=[_encode(pace) for pace in paces]))

    def pause(self, span: int) -> None:
        """Let the store's clock move on."""
        time.sleep(span / SECOND)

    def rest(self, pace: Pace, span: int) -> None:
        self._call("entries/rest_pace", pace=_encode(pace), span=span)

    def moved_to(self, target: Target) -> str | None:
        chat_id = self._read("HGET", self._keys.moved, f"{target.platform}:{target.chat_id}")
        return text(chat_id) if chat_id else None

    def note_move(self, target: Target, chat_id: str) -> None:
        self._call("entries/note_move", chat=f"{target.platform}:{target.chat_id}", moved_to=chat_id)


def _encode(pace: Pace) -> dict[str, object]:
    return {"key": derive(pace.key), "gap": pace.gap, "burst": pace.burst}
