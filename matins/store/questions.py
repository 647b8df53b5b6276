"""Questions, and the secrets of their links."""

import hmac
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from matins.core.errors import ConflictError, NotFoundError
from matins.core.model.audit import changes_between
from matins.core.model.entry import NewEntry
from matins.core.model.ids import new_token
from matins.core.model.question import Asking, Question, checked_words
from matins.core.model.secrets import MASK
from matins.core.model.time import MINUTE
from matins.store.entries import encode_entries
from matins.store.repository import Fields, Repository, decoded, text, with_moments
from matins.store.rewriting import dumps

_ID_LENGTH = 16


@dataclass(frozen=True, slots=True)
class NewQuestion:
    id: str
    asking: Asking
    timeout: int
    entries: Sequence[NewEntry]


@dataclass(frozen=True, slots=True)
class StoredQuestion:
    record: Question
    secret: str = field(repr=False)
    entry_ids: list[str]
    remind_at: int | None  # None once that is done
    changes: int

    @property
    def link_path(self) -> str:
        return f"/answer/{self.record.id}{self.secret}"


class Questions(Repository):
    def look(self, id: str) -> StoredQuestion | None:
        fields = self._our_ids(self._keys.question, [id]) and decoded(self._call("questions/look", id=id))
        return _stored(id, fields) if fields else None

    def by_link(self, code: str) -> Question | None:
        """It changes nothing."""
        id, secret = code[:_ID_LENGTH], code[_ID_LENGTH:]
        fields = self._hash(self._keys.question + id) if id.isalnum() else {}
        is_right = fields and hmac.compare_digest(fields["secret"].encode(), secret.encode(errors="replace"))
        return _question(id, fields) if is_right else None

    def answer(
        self, question: Question, typed: str, by: str, reason: str | None = None, token: str | None = None
    ) -> Question:
        """A repeat with the same `token` is the same answer, and not a second one."""
        id, token = question.id, token or new_token()
        given: dict[str, str | None] = {"answer": "", "answered_by": by, "token": token}
        if (
            question.state == "open"
        ):  # otherwise, to hear what became of it is more use than to hear of a typo
            given["answer"], said = question.understand(typed)
            given["reason"] = checked_words(reason, "reason") if reason and reason.strip() else said
        # Free text may be a secret.
        shown = given["answer"] if given["answer"] in question.choices else MASK
        changes = dumps(changes_between({}, {"answer": shown}))
        if not (fields := decoded(self._call("questions/answer", id=id, fields=given, changes=changes))):
            raise NotFoundError(f"Question {id} is no longer kept.")
        if fields.get("token") != token:
            raise ConflictError(f"Question {id} is closed. {_question(id, fields).outcome}")
        return _question(id, fields)

    def was_answered_with(self, id: str, token: str) -> bool:
        return bool(self._read("HGET", self._keys.question + id, "token") == token.encode())

    def get_many(self, ids: list[str]) -> list[Question]:
        return self._records(self._keys.question, ids, _question)

    def newest(self, job_id: str | None, *, only_open: bool) -> Iterator[Question]:
        for ids in self._pages(self._keys.questions_index(job_id, only_open), newest_first=True, size=100):
            found = self.get_many(ids)
            yield from (each for each in found if each.state == "open" or not only_open)

    def jobs_asking(self, job_ids: Sequence[str]) -> set[str]:
        """Those of the jobs that have an open question."""
        keys = self._keys
        if not self._read("ZCARD", keys.open_questions):
            return set()
        with self._redis() as redis:
            pipeline = redis.pipeline(transaction=False)
            for id in job_ids:
                pipeline.zintercard(2, [keys.job_questions + id, keys.open_questions], limit=1)
            return {id for id, found in zip(job_ids, pipeline.execute(), strict=True) if found}

    def of_run(self, run_id: str) -> list[Question]:
        return self.get_many(self._hashes(self._keys.run, [run_id])[0].get("questions", "").split())

    def due(self, limit: int) -> list[str]:
        return list(map(text, self._call("questions/due", limit=limit)))

    def tend(self, id: str, changes: int, reminder: Sequence[NewEntry] | None = None) -> None:
        entries, messages = encode_entries(reminder or (), first_blob=1)
        self._call(
            "questions/tend", messages, id=id, changes=changes, reminder=None if reminder is None else entries
        )


def encode_questions(
    questions: Sequence[NewQuestion], first_blob: int
) -> tuple[list[dict[str, Any]], list[bytes]]:
    """As `runs/wait` takes them, and their entries' blobs."""
    encoded = []
    blobs: list[bytes] = []
    for each in questions:
        asking, timeout = each.asking, each.timeout
        entries, messages = encode_entries(each.entries, first_blob + len(blobs))
        blobs += messages
        fields = {
            "kind": asking.kind,
            "text": asking.text,
            "choices": json.dumps(asking.choices),
            "default": asking.default,
            "secret": os.urandom(16).hex(),
        }
        time_left = max(timeout // 4, min(timeout // 2, MINUTE))
        encoded.append(
            {
                "id": each.id,
                "fields": fields,
                "timeout": timeout,
                "remind_after": timeout - time_left,
                "entries": entries,
            }
        )
    return encoded, blobs


def _question(id: str, fields: Fields) -> Question:
    values = with_moments(fields, "asked_at", "expires_at", "closed_at")
    return Question.model_validate(values | {"id": id, "choices": json.loads(fields.get("choices", "[]"))})


def _stored(id: str, fields: Fields) -> StoredQuestion:
    return StoredQuestion(
        _question(id, fields),
        fields["secret"],
        fields.get("entries", "").split(),
        int(fields["remind_at"]) if "remind_at" in fields else None,
        int(fields.get("changes", 0)),
    )
