"""Sends one message through its adapter: part by part, at the platform's pace, and around what is in the way."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import IO, Any

from matins.core.model.entry import Message
from matins.core.model.file import File
from matins.core.model.target import Target
from matins.core.model.time import DAY, SECOND
from matins.delivery.attachments import Attachments
from matins.delivery.deadline import within
from matins.delivery.platforms.base import Ack, Adapter, SendRequest, Upload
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
_FIRST_FILE = 1_000_000  # its number as a part, however many the text has
_SLOWEST_UPLOAD = 100_000  # bytes a second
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
        attachments: Attachments | None = None,
    ) -> None:
        """`on_part` hears how many parts are out before another goes, and may raise to stop the rest."""
        if (adapter := adapters.get(request.target.platform)) is None:
            raise PermanentError(f"This process has no adapter for {request.target.platform}")
        self._adapter, self._pacing, self._progress, self._on_part = adapter, pacing, progress, on_part
        self._request, self._attachments = request, attachments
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
        if message.target is not target:
            message = message.model_copy(update={"target": target})
        if message.headline and adapter.shows_subject and (message.body or message.files):
            message = message.model_copy(update={"heading": ""})
        return (
            self._with_files(message, self._attachments)
            if message.files and self._attachments
            else self._text(message)
        )

    def _text(self, message: Message, **more: Any) -> str:
        adapter, request = self._adapter, replace(self._request, message=message, **more)
        first = list(islice(parts := adapter.parts(message), MOST_PARTS + 1))
        answer, saved = "nothing to send", self._progress.parts
        for number, lines in islice(enumerate(chain(first, parts)), saved, None):
            if number > saved and self._on_part:
                self._on_part(number)
            key = request.key + (f"-{number}" if number else "")
            if number == 1 and len(first) > MOST_PARTS and adapter.can_attach(request.target):
                try:
                    return self._send(adapter.attach, replace(request, key=f"{key}f", note=_ATTACHED))
                except PermanentError:
                    pass  # files are off, or not allowed here, so the rest goes as text after all
            answer = self._send(adapter.send, replace(request, key=key, lines=lines))
            self._progress.parts, self._progress.unsure = number + 1, False
        return answer

    def _with_files(self, message: Message, attachments: Attachments) -> str:
        adapter, progress = self._adapter, self._progress
        if adapter.files_go == "listed":
            return self._text(message, file_urls={each.name: attachments.url(each) for each in message.files})
        fitting = files_that_fit(adapter, message.target, message.files)
        why = f"is too large for {adapter.platform}" if adapter.largest_file(message.target) else "is here"
        rest = _naming(message, [each for each in message.files if each not in fitting], why, attachments)
        if adapter.files_go == "inside":
            try:
                with ExitStack() as stack:
                    return self._text(
                        rest,
                        uploads=[
                            _upload(each, stack.enter_context(attachments.open(each))) for each in fitting
                        ],
                    )
            except PermanentError as error:
                if not fitting or isinstance(error, RejectedError):
                    raise
                self.warning = f"It went without its files: {error}"
                return self._text(_naming(message, message.files, "could not be attached", attachments))

        answer = "nothing to send"
        if progress.parts < _FIRST_FILE and (rest.content or not fitting):
            answer = self._text(rest)
            progress.unsure = False
        for number, file in islice(
            enumerate(fitting, _FIRST_FILE), max(progress.parts - _FIRST_FILE, 0), None
        ):
            progress.parts = number
            if self._on_part:
                self._on_part(number)
            answer = self._file(message, file, f"{self._request.key}-x{number - _FIRST_FILE}", attachments)
            progress.unsure = False
        return answer

    def _file(self, message: Message, file: File, key: str, attachments: Attachments) -> str:
        """One that the platform refuses is named instead, so that it costs no other."""
        request = replace(self._request, key=key)
        self._keep_pace()  # before it is fetched, which a wait would waste
        try:
            with attachments.open(file) as source:
                upload = _upload(file, source)
                return self._send(
                    partial(self._adapter.send_file, upload=upload),
                    replace(request, uploads=[upload]),
                    paced=True,
                )
        except PermanentError as error:
            if isinstance(error, RejectedError) or attachments.url(file) is None:
                raise
            self.warning = f"{file.name} went as a link: {error}"
        bare = message.model_copy(update={"heading": "", "body": "", "footer": "", "markdown": False})
        note = _naming(bare, [file], "could not be attached", attachments)
        return self._send(
            self._adapter.send,
            replace(request, key=f"{key}l", message=note, lines=next(self._adapter.parts(note)), rich=False),
            paced=True,
        )

    def _send(self, send: Callable[[SendRequest], str], request: SendRequest, *, paced: bool = False) -> str:
        if self._progress.unsure and not self._adapter.honours_key:
            request = replace(request, note=request.note + _POSSIBLE_REPEAT)
        moved = False
        if not paced:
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
        return within(
            self._adapter.timeout + 1 + sum(each.size for each in request.uploads) / _SLOWEST_UPLOAD,
            partial(send, request),
            overdue,
        )


def files_that_fit(adapter: Adapter, target: Target, files: list[File]) -> list[File]:
    room, fitting = adapter.largest_file(target), []
    for file in files if room else ():
        if file.size <= room:
            fitting.append(file)
            room -= file.size * (adapter.files_go == "inside")
    return fitting


def _naming(message: Message, files: list[File], why: str, attachments: Attachments) -> Message:
    lines = [f"{each.label} {why}: {attachments.url(each) or 'it was not sent'}" for each in files]
    return message.model_copy(update={"footer": "\n".join(filter(None, [message.footer, *lines]))})


def _upload(file: File, source: IO[bytes]) -> Upload:
    return Upload(file.name, file.media_type, file.size, source)
