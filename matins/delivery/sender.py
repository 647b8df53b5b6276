"""One attempt at one entry. The store decides what the outcome means for the lane and its ladders."""

import threading
from dataclasses import dataclass
from functools import partial

from matins import context
from matins.adapters.base import PermanentError, SendError, WaitError
from matins.backend import Backend
from matins.errors import InputError, StoreUnavailableError
from matins.logs import log
from matins.model.base import well_formed
from matins.model.entry import Entry, Message, Outcome
from matins.model.time import DAY, SECOND
from matins.results.compose import UNRESOLVED
from matins.roles.consuming import let_finish
from matins.roles.keeper import Keeper
from matins.roles.patience import outage
from matins.store.entries import ClaimedEntry
from matins.store.leases import Lease

_SHORTEST_WAIT, _LONGEST_WAIT = SECOND, DAY


@dataclass(frozen=True, slots=True)
class _Verdict:
    outcome: Outcome
    answer: str
    wait: int | None = None


class Sender:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._entries = backend, backend.store.entries
        self._keeper = Keeper(backend, "lane")
        self._draining, self._leaving = threading.Event(), threading.Event()

    def serve(self, lane: str, stamp: int) -> str | None:
        """The entry's new state, or None if there was nothing to send."""
        if self._draining.is_set():
            return None
        lease = Lease(lane)
        claim = partial(self._entries.claim, lease, stamp=stamp, length=self._keeper.length)
        claimed = outage.outlast(claim, self._draining)
        if claimed is None:
            return None
        self._keeper.hold(lease)
        try:
            verdict = self._try(claimed)
            answer = self._backend.masker.everything(well_formed(verdict.answer))
            settle = partial(
                self._entries.settle, lease, verdict.outcome, answer, entry_id=claimed.id, wait=verdict.wait
            )
            state = outage.outlast(settle, self._leaving)
        finally:
            self._keeper.release(lease)
        say = {"delivered": log.info, "dead": log.error}.get(state or "", log.warning)
        about = {name: claimed.fields.get(name) for name in ("job_id", "run_id", "target")}
        say(f"entry {state or 'taken back'}", **about, entry_id=claimed.id, answer=answer)
        return state

    def drain(self) -> bool:
        """Let the sends in hand finish, since cutting one short would leave its outcome unknown."""
        self._draining.set()
        done = let_finish(self._keeper, self._backend.settings.delivery.timeout.total_seconds() + 1)
        self._leaving.set()
        return done

    def _try(self, claimed: ClaimedEntry) -> _Verdict:
        try:
            entry, message = claimed.read()
        except ValueError:
            return _Verdict("permanent", "The entry's record cannot be read")
        try:
            send = partial(context._isolated, message.context, partial(self._send, entry, message))
            return _Verdict("sent", outage.outlast(send, self._leaving))
        except WaitError as error:
            wait = min(max(error.seconds * SECOND, _SHORTEST_WAIT), _LONGEST_WAIT)
            return _Verdict("wait", str(error), int(wait))
        except SendError as error:
            return _Verdict(error.outcome, str(error))
        except StoreUnavailableError:
            raise
        except Exception as error:
            log.exception("the adapter failed", entry_id=entry.id, job_id=entry.job_id, run_id=entry.run_id)
            return _Verdict("unknown", f"{type(error).__name__}: {error}")

    def _send(self, entry: Entry, message: Message) -> str:
        if message.target.platform == UNRESOLVED:
            message = self._resolved_at_last(message)
        adapter = self._backend.adapters.get(message.target.platform)
        if adapter is None:
            raise PermanentError(f"This delivery process has no adapter for {message.target.platform}")
        return adapter.send(entry, message)

    def _resolved_at_last(self, message: Message) -> Message:
        """There was no target to freeze. Once the settings name one again, `redeliver` can succeed."""
        try:
            targets = self._backend.router.resolve(message.target.chat_id)
        except InputError as error:
            raise PermanentError(f"{error} Put it back in the settings, then redeliver") from None
        if len(targets) != 1:
            raise PermanentError(
                f"{message.target.chat_id} now names {len(targets)} targets, and an entry has one"
            )
        return message.model_copy(update={"target": targets[0]})
