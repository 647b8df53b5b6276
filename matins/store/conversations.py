"""Agents' conversations, and the replies that go on with them."""

from matins.core.errors import ConflictError, NotFoundError
from matins.core.model.ids import derive, new_token
from matins.core.model.question import checked_words
from matins.core.model.target import ChatPlace
from matins.core.tracing import traceparent
from matins.store.inputs import encode_input
from matins.store.leases import Lease
from matins.store.repository import Repository, compress, decompress


class Conversations(Repository):
    def keep(self, lease: Lease, conversation: bytes) -> bool:
        """False if the run was taken back."""
        return bool(
            self._call(
                "runs/keep_conversation", [compress(conversation.decode())], id=lease.id, token=lease.token
            )
        )

    def exists(self, run_id: str) -> bool:
        return bool(self._read("HEXISTS", self._keys.step_values + run_id, "conversation"))

    def before(self, run_id: str) -> bytes:
        """What had been said when this reply was written."""
        return decompress(self._read("HGET", self._keys.step_values + run_id, "history") or b"")

    def reply(self, run_id: str, typed: str, key: str | None = None, chat: ChatPlace | None = None) -> str:
        """The new run's id. A repeat of a request with a `key` gives the run that the first one made."""
        id, words = derive("reply", key or new_token()), encode_input(checked_words(typed, "reply").encode())
        answer = self._call(
            "runs/reply",
            [words],
            id=id,
            old=run_id,
            chat=chat and chat.model_dump_json(),
            traceparent=traceparent.of_caller(),
        )
        if answer == b"gone":
            raise NotFoundError(f"Run {run_id} is no longer kept, or its job has been removed.")
        if answer == b"no conversation":
            raise ConflictError(
                f"Run {run_id} has no conversation to go on with. Only a run that the built-in agent has finished does."
            )
        return id
