"""Delivery entries and their lanes in the store."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

from matins.core.model.entry import INBOX, Entry, EntryState, Message, NewEntry, Outcome, kind_of, result_body
from matins.core.model.ids import derive, new_token
from matins.core.model.run import Output
from matins.core.model.time import moment
from matins.store.leases import Lease
from matins.store.repository import (
    PAGE,
    Fields,
    Repository,
    compress,
    decoded,
    decompress,
    text,
    with_moments,
)

# In characters. A shorter body costs less in its message than apart from it.
_LONG, _LONG_RESULT = 8000, 300


@dataclass(frozen=True, slots=True)
class ClaimedEntry:
    lease: Lease
    id: str
    fields: Fields
    encoded: bytes
    body: bytes  # if the message does not have it
    unheard: list[str]  # for an outage notice: the first entries that it is about
    unheard_total: int

    @property
    def is_outage_notice(self) -> bool:
        return "outage_of" in self.fields

    def read(self) -> tuple[Entry, Message]:
        """Raises ValueError if the record is damaged."""
        return _entry(self.id, self.fields), _message(self.fields, self.encoded, self.body)


class Settled(NamedTuple):
    state: str | None  # the entry's; None if the lease was taken back
    has_more: bool = False  # no message was sent for the lane, so the caller must claim it


class Entries(Repository):
    def claim(self, lease: Lease, *, stamp: int, length: int) -> ClaimedEntry | None:
        """The oldest entry of the lane that `lease` names."""
        answer = self._call("entries/claim_lane", lane=lease.id, token=lease.token, stamp=stamp, lease=length)
        if not answer:
            return None
        id, fields, message, body, total, unheard = answer
        return ClaimedEntry(
            lease, text(id), decoded(fields), message, body, [text(each) for each in unheard], total
        )

    def advance(self, lease: Lease, parts: int, wait: int | None = None) -> bool:
        """Note the parts that have arrived; with `wait`, let go of the lane for that long. False if it was taken."""
        return bool(self._call("entries/advance", lane=lease.id, token=lease.token, parts=parts, wait=wait))

    def settle(
        self,
        lease: Lease,
        outcome: Outcome,
        answer: str,
        *,
        entry_id: str | None = None,
        wait: int | None = None,
        warning: str | None = None,
        if_dead: Sequence[NewEntry] = (),
        only_if_expired: bool = False,
        go_on: bool = False,
    ) -> Settled:
        """With `go_on`, the caller takes the lane's next entry itself, if that is due."""
        notices, messages = encode_entries(if_dead, first_blob=1)
        state = self._call(
            "entries/settle_lane",
            messages,
            if_dead=notices,
            warning=warning,
            lane=lease.id,
            token=lease.token,
            only_if_expired=only_if_expired,
            entry=entry_id,
            outcome=outcome,
            text=" ".join(answer.split())[:500],
            wait=wait,
            go_on=go_on,
        )
        name, _, more = text(state or b"").partition(" ")
        return Settled(name or None, bool(more))

    def redeliver(self, entry_ids: list[str]) -> list[str]:
        """Returns those that had not been delivered."""
        ids = self._our_ids(self._keys.entry, entry_ids)
        return [text(id) for id in self._call("entries/redeliver", ids=ids, token=new_token())]

    def discard(self, entry_ids: list[str]) -> list[str]:
        """Returns those that were dead, or waited for credentials."""
        return [
            text(id) for id in self._call("entries/discard", ids=self._our_ids(self._keys.entry, entry_ids))
        ]

    def messages(self, entry_ids: list[str]) -> list[tuple[Entry, Message]]:
        """Those of the entries that are undelivered and readable, each with what it says."""
        found = []
        while entry_ids:
            rows = self._call("reads/messages", ids=entry_ids)
            for id, (fields, message, body) in zip(entry_ids, rows, strict=False):
                with suppress(ValueError):
                    found.append((_entry(id, decoded(fields)), _message(decoded(fields), message, body)))
            entry_ids = entry_ids[len(rows) :]
        return self._ours(found, lambda each: each[0].job_id)

    def dead_ids(self) -> Iterator[list[str]]:
        """Oldest first, in pages that one script can take."""
        return self._pages(self._keys.dead, newest_first=False, size=100)

    def get_many(self, entry_ids: list[str]) -> list[Entry]:
        return self._records(self._keys.entry, entry_ids, _entry)

    def newest(
        self, job_id: str | None = None, state: EntryState | None = None, page: int = PAGE
    ) -> Iterator[Entry]:
        for entry_ids in self._pages(self._keys.entries_index(job_id, state), newest_first=True, size=page):
            yield from (entry for entry in self.get_many(entry_ids) if state in (None, entry.state))


def encode_entries(
    entries: Sequence[NewEntry], first_blob: int, output: str = ""
) -> tuple[list[dict[str, Any]], list[bytes]]:
    """Entries as the scripts take them, and their blobs.

    A long body is stored once for all its targets, and not at all if it is the `output` that the run ends with.
    """
    encoded = []
    blobs: list[bytes] = []
    bodies: dict[str, dict[str, Any]] = {}
    for entry in entries:
        message, body = entry.message, entry.message.body
        in_output = (
            message.type == "run.finished" and len(body) > _LONG_RESULT and body == result_body(output)
        )
        if in_output:
            message = message.model_copy(update={"body": ""})
        elif len(body) > _LONG:
            message = message.model_copy(update={"body": ""})
            if body not in bodies:
                bodies[body] = {"name": derive(entry.id, body), "blob": first_blob + len(blobs)}
                blobs.append(compress(body))
        encoded.append(
            {
                "id": entry.id,
                "type": message.type,
                "target": message.target.label,
                "lane": entry.lane,
                "kind": kind_of(message.type),
                "endpoints": " ".join(entry.endpoints),
                "inbox": message.target.platform == INBOX or None,
                "ladder": " ".join(map(str, entry.ladder)),
                "blob": first_blob + len(blobs),
                "body": None if in_output else bodies.get(body),
                "in_output": in_output or None,
                "question": message.question_id,
            }
        )
        blobs.append(compress(message.model_dump_json()))
    return encoded, blobs


def _message(fields: Fields, encoded: bytes, body: bytes) -> Message:
    message = Message.model_validate_json(decompress(encoded))
    if "in_output" in fields:
        output = Output.model_validate_json(decompress(body)).output
        return message.model_copy(update={"body": result_body(output)})
    return message.model_copy(update={"body": decompress(body).decode()}) if "body" in fields else message


def _entry(id: str, fields: Fields) -> Entry:
    values = with_moments(fields, "created_at", "delivered_at", "next_retry_at")
    lines = [line.split(" ", 2) for line in fields.get("log", "").split("\n") if line]
    rungs = [] if "inbox" in fields else fields.get("ladder", "").split()[int(fields.get("rung", 0)) :]
    return Entry.model_validate(
        values
        | {
            "id": id,
            "retry_count": max(int(fields.get("tries", 0)) - 1, 0),
            "next_retry_at": values["next_retry_at"] if fields.get("state") == "retrying" else None,
            "rungs_left": [timedelta(milliseconds=int(rung)) for rung in rungs]
            if fields.get("state") not in ("delivered", "dead")
            else [],
            "attempts": [
                {"at": moment(int(at)), "outcome": outcome, "answer": answer} for at, outcome, answer in lines
            ],
        }
    )
