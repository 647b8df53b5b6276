"""Sends one message through its adapter: part by part, at the platform's pace, and around what is in the way."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

from matins.core.model.time import DAY, SECOND
from matins.delivery.deadline import within
from matins.delivery.platforms.base import Ack, SendRequest
from matins.delivery.platforms.errors import (
    MarkupRefusedError,
    MovedError,
    PermanentError,
    RejectedError,
    ThreadGoneError,
    UnknownOutcomeError,
    WaitForAllError,
)
from matins.delivery.platforms.registry import Adapters
from matins.store.pacing import Pacing

MOST_PARTS = 5
_LONGEST_PAUSE = 1100  # past this, the thread had better serve another lane
_POSSIBLE_REPEAT = "\n\n(This may be a repeat.)"
_ATTACHED = "The whole text is in this file."


class PacedError(Exception):
    """The next part may not go for a while. Nothing failed."""

    def __init__(self, wait: int) -> None:
        self.wait = wait


@dataclass(slots=True)
class Progress:
    parts: int = 0  # those that the platform has acknowledged, which are never sent again
    unsure: bool = False  # the next one may have arrived already


class Transmission:
    def __init__(
        self,
        adapters: Adapters,
        pacing: Pacing,
        request: SendRequest,
        progress: Progress,
        on_part: Callable[[int], None] | None = None,
    ) -> None:
        """`on_part` hears how many parts are out before another goes, and may raise to stop the rest."""
        if (adapter := adapters.get(request.target.platform)) is None:
            raise PermanentError(f"This process has no adapter for {request.target.platform}")
        self._adapter, self._pacing, self._progress, self._on_part = adapter, pacing, progress, on_part
        self._request = request
        self.warning: str | None = None  # it arrived, but not quite where it should have
        self.acks: list[Ack] = []  # of the parts that this transmission has sent

    def deliver(self) -> str:
        """The last acknowledgement. Raises a SendError or PacedError."""
        adapter, target = self._adapter, self._request.target
        if lacking := adapter.lacks(target):
            raise RejectedError(f"Nothing can be sent without {lacking}")
        if adapter.chats_move and (chat_id := self._pacing.moved_to(target)):
            self._redirect(chat_id=chat_id)
        message = self._request.message  # whose own target may be one that was not yet resolved
        parts = adapter.parts(
            message if message.target is target else message.model_copy(update={"target": target})
        )
        first = list(islice(parts, MOST_PARTS + 1))
        answer, saved = "nothing to send", self._progress.parts
        for number, lines in islice(enumerate(chain(first, parts)), saved, None):
            if number > saved and self._on_part:
                self._on_part(number)
            key = self._request.key + (f"-{number}" if number else "")
            if number == 1 and len(first) > MOST_PARTS and adapter.can_attach(target):
                try:
                    return self._send(adapter.attach, replace(self._request, key=f"{key}f", note=_ATTACHED))
                except PermanentError:
                    pass  # files are off, or not allowed here, so the rest goes as text after all
            answer = self._send(adapter.send, replace(self._request, key=key, lines=lines))
            self._progress.parts, self._progress.unsure = number + 1, False
        return answer

    def _send(self, send: Callable[[SendRequest], str], request: SendRequest) -> str:
        if self._progress.unsure and not self._adapter.honours_key:
            request = replace(request, note=request.note + _POSSIBLE_REPEAT)
        moved = False
        self._keep_pace()
        while True:  # each way round is taken once at most
            request = replace(request, target=self._request.target)
            try:
                if isinstance(answer := self._within_timeout(send, request), Ack):
                    self.acks.append(answer)
                return answer
            except MarkupRefusedError:
                if not request.rich:
                    raise
                request = replace(request, rich=False)
            except RejectedError as error:
                if self._adapter.holds_credentials(request.target):  # which no setting can mend
                    raise PermanentError(str(error)) from None
                raise
            except ThreadGoneError as error:
                if not (request.target.thread_id and self._adapter.settings.delivery.thread_fallback):
                    raise
                self.warning = f"The thread is gone, so it went to the chat itself: {error}"
                self._redirect(thread_id=None)
            except MovedError as error:
                if moved:
                    raise
                moved = True
                self._pacing.note_move(request.message.target, error.chat_id)
                self._redirect(chat_id=error.chat_id)
            except WaitForAllError as error:
                self._pacing.rest(
                    self._adapter.paces(request.target)[0], int(min(error.seconds * SECOND, DAY))
                )
                raise

    def _redirect(self, **place: str | None) -> None:
        self._request = replace(self._request, target=self._request.target.model_copy(update=place))

    def _keep_pace(self) -> None:
        paces = self._adapter.paces(self._request.target)
        while paces and (pause := self._pacing.take(paces)):
            if pause > _LONGEST_PAUSE:
                raise PacedError(pause)
            self._pacing.pause(pause)

    def _within_timeout(self, send: Callable[[SendRequest], str], request: SendRequest) -> str:
        """A library's timeout bounds each read. This bounds the whole, so that no lane is held for ever."""
        overdue = UnknownOutcomeError(f"No answer within {self._adapter.timeout:g}s")
        # The extra second lets the library's own timeout, which knows whether anything left, come first.
        return within(self._adapter.timeout + 1, partial(send, request), overdue)
