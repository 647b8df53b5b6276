"""One attempt at one entry. The store decides what the outcome means for the lane and its ladders."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from matins.core import run_context, tracing
from matins.core.errors import StoreUnavailableError
from matins.core.logs import log
from matins.core.model.base import well_formed
from matins.core.model.entry import UNRESOLVED, Entry, Message, NewEntry, Outcome
from matins.core.model.question import without_links
from matins.core.model.target import Target
from matins.core.model.time import DAY, SECOND
from matins.core.settings.live import LiveSettings
from matins.delivery.attachments import StoredAttachments
from matins.delivery.compose import Composer
from matins.delivery.links import web_address
from matins.delivery.outage_notice import outage_notice
from matins.delivery.platforms.base import Ack, SendRequest
from matins.delivery.platforms.errors import PermanentError, SendError, WaitError
from matins.delivery.platforms.registry import Adapters
from matins.delivery.questions import as_sent
from matins.delivery.routing import Router
from matins.delivery.transmission import PacedError, Progress, Transmission
from matins.store import Store
from matins.store.chats import Sent
from matins.store.entries import ClaimedEntry, Settled
from matins.store.lease_renewer import LeaseRenewer
from matins.store.leases import Lease
from matins.store.outage import outage

_SHORTEST_WAIT, _LONGEST_WAIT = SECOND, DAY


@dataclass(frozen=True, slots=True)
class _Verdict:
    outcome: Outcome
    answer: str
    wait: int | None = None
    warning: str | None = None


class Sender:
    def __init__(
        self,
        store: Store,
        settings: LiveSettings,
        adapters: Adapters,
        router: Router,
        composer: Composer,
        renewer: LeaseRenewer,
    ) -> None:
        self._store = store
        self._entries = store.entries
        self._pacing = store.pacing
        self._settings = settings
        self._adapters, self._router, self._composer, self._renewer = adapters, router, composer, renewer
        self._draining, self._leaving = threading.Event(), threading.Event()

    def serve(self, lane: str, stamp: int, seconds: float = 0.0) -> str | None:
        """The last entry's new state, or None if there was nothing to send just now.

        For so many `seconds` it goes on with a lane whose entries arrive, and spares each its trip through the broker.
        """
        until = time.monotonic() + seconds
        settled = self._serve_one(lane, stamp, until)
        while settled.has_more:
            settled = self._serve_one(lane, 0, until)
        return settled.state

    def _serve_one(self, lane: str, stamp: int, until: float) -> Settled:
        lease = Lease(lane)
        self._renewer.add(lease)  # before the claim, so that a drain waits for one that is under way
        try:
            if self._draining.is_set():
                return Settled(None)
            claim = partial(self._entries.claim, lease, stamp=stamp, length=self._renewer.length)
            claimed = outage.retry_while_unavailable(claim, self._draining)
            return self._attempt(claimed, until) if claimed else Settled(None)
        finally:
            self._renewer.remove(lease)

    def drain(self) -> bool:
        """Let the sends in hand finish, since cutting one short would leave its outcome unknown."""
        self._draining.set()
        done = self._renewer.let_finish(self._settings.current.delivery.timeout.total_seconds() + 2)
        self._leaving.set()
        return done

    def _attempt(self, claimed: ClaimedEntry, until: float) -> Settled:
        self._settings.refresh()
        try:
            read = (
                partial(outage_notice, self._entries, claimed) if claimed.is_outage_notice else claimed.read
            )
            entry, message = outage.retry_while_unavailable(read, self._leaving)
        except ValueError:
            return self._settle(claimed, _Verdict("permanent", "The entry's record cannot be read"))
        progress = Progress(int(claimed.fields.get("parts", 0)), unsure="unsure" in claimed.fields)
        # `progress` outlives a store outage in mid-message, so going on afterwards repeats no part.
        send = partial(
            run_context.isolated, message.context, partial(self._send, claimed, entry, message, progress)
        )
        began = time.time_ns()
        try:
            verdict = outage.retry_while_unavailable(send, self._leaving)
        except PacedError as paced:
            outage.retry_while_unavailable(
                partial(self._entries.advance, claimed.lease, progress.parts, paced.wait), self._leaving
            )
            return Settled(None)
        tracing.recorder().record_send(entry, message, verdict.outcome, began)
        dying = verdict.outcome != "sent"
        notices = self._composer.gave_up(entry, message, verdict.answer) if dying else []
        go_on = not (dying or self._draining.is_set()) and time.monotonic() < until
        return self._settle(claimed, verdict, notices, go_on=go_on)

    def _send(self, claimed: ClaimedEntry, entry: Entry, message: Message, progress: Progress) -> _Verdict:
        def between_parts(parts: int) -> None:
            ours = outage.retry_while_unavailable(
                partial(self._entries.advance, claimed.lease, parts), self._leaving
            )
            if not ours or self._draining.is_set():
                raise PacedError(0)  # the rest is for another process

        def shown(text: object) -> str:
            return self._settings.masker.everything(without_links(well_formed(str(text))))

        try:
            target = self._target(message)
            message = self._with_link(message, target) if message.question_id else message
            request = SendRequest(message, target, entry.id, entry.created_at, rich=message.markdown)
            files = StoredAttachments(self._store, self._settings.current, entry.run_id)
            transmission = Transmission(self._adapters, self._pacing, request, progress, between_parts, files)
            try:
                answer = shown(transmission.deliver())
            finally:
                for ack in transmission.acks:
                    outage.retry_while_unavailable(
                        partial(self._note_sent, entry, request, ack), self._leaving
                    )
            return _Verdict("sent", answer, warning=transmission.warning and shown(transmission.warning))
        except WaitError as error:
            return _Verdict(
                "wait", shown(error), int(min(max(error.seconds * SECOND, _SHORTEST_WAIT), _LONGEST_WAIT))
            )
        except SendError as error:
            return _Verdict(error.outcome, shown(error))
        except (StoreUnavailableError, PacedError):
            raise
        except Exception as error:
            log.exception("the adapter failed", entry_id=entry.id, job_id=entry.job_id, run_id=entry.run_id)
            return _Verdict("unknown", shown(f"{type(error).__name__}: {error}"))

    def _with_link(self, message: Message, target: Target) -> Message:
        store, adapter = self._store, self._adapters.get(target.platform)
        if (stored := store.questions.look(message.question_id or "")) is None or adapter is None:
            return message
        url = web_address(self._settings.current.web, store.fleet) + stored.link_path
        return as_sent(
            message.model_copy(update={"target": target}), stored.record, url, adapter, store.now()
        )

    def _note_sent(self, entry: Entry, request: SendRequest, ack: Ack) -> None:
        """So that a reply to it finds its question, or its agent's conversation."""
        message = request.message
        target = request.target
        adapter = self._adapters.get(request.target.platform)
        if not (adapter and adapter.takes_replies(target)):
            return
        sent = Sent(
            run_id=entry.run_id,
            message_id=ack.message_id,
            at=adapter.sent_at(ack) or self._store.now(),
            question_id=message.question_id,
            is_whole=not message.question or message.question.is_whole,
        )
        note = partial(self._store.chats.note_sent, target.platform, ack.chat_id)
        if message.question or (message.type == "run.finished" and message.markdown):
            note(target.thread_id, sent, polled=adapter.polls_threads)
        elif message.type in ("run.finished", "run.failed", "run.message") and not message.in_reply_to:
            note(None, sent, polled=False)  # whoever replies to it is told that no agent is there

    def _target(self, message: Message) -> Target:
        if message.target.platform != UNRESOLVED:
            return message.target
        # There was no target to freeze. Once the settings name one again, `redeliver` can succeed.
        routing = self._router.route([message.target.chat_id])
        missing = [target for target in routing.targets if target not in message.siblings]
        if len(missing) != 1:
            why = " ".join(routing.refused.values()) or f"It now names {len(missing)} new targets, not one."
            raise PermanentError(f"{why} Mend the settings, then redeliver")
        return missing[0]

    def _settle(
        self,
        claimed: ClaimedEntry,
        verdict: _Verdict,
        if_dead: Sequence[NewEntry] = (),
        *,
        go_on: bool = False,
    ) -> Settled:
        settle = partial(
            self._entries.settle,
            claimed.lease,
            verdict.outcome,
            verdict.answer,
            entry_id=claimed.id,
            wait=verdict.wait,
            warning=verdict.warning,
            if_dead=if_dead,
            go_on=go_on,
        )
        settled = outage.retry_while_unavailable(settle, self._leaving)
        state = settled.state
        say = {"delivered": log.info, "dead": log.error}.get(state or "", log.warning)
        about = {name: claimed.fields.get(name) for name in ("job_id", "run_id", "target")}
        what = "outage notice" if claimed.is_outage_notice else "entry"
        say(
            f"{what} {state or 'taken back'}",
            **about,
            entry_id=claimed.id,
            answer=verdict.warning or verdict.answer,
        )
        return settled
