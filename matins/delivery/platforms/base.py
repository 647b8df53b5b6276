"""What every adapter has in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from io import BytesIO
from typing import IO, ClassVar, Literal, Self

from pydantic import SecretStr

from matins.core.model.entry import Message, Pace
from matins.core.model.target import Target
from matins.core.settings import Settings
from matins.delivery.platforms.errors import PermanentError
from matins.delivery.text.lines import Line
from matins.delivery.text.message import lines_of
from matins.delivery.text.split import split

_ROOM_FOR_NOTE = 90


@dataclass(frozen=True, slots=True)
class Route:
    lane: str  # entries with the same lane go in order, one at a time
    endpoint: str  # lanes with the same endpoint share a bounded number of sending threads
    host: str = ""  # and endpoints with the same host, a larger number


@dataclass(frozen=True, slots=True)
class Upload:
    name: str
    media_type: str
    size: int
    source: IO[bytes]

    def stream(self) -> IO[bytes]:
        self.source.seek(0)
        return self.source


@dataclass(frozen=True, slots=True)
class SendRequest:
    """One request's worth of a message."""

    message: Message
    target: Target  # the message's own, unless its chat has moved or its thread is gone
    key: str  # the same whenever this part is sent again: the platform's idempotency key
    created_at: datetime
    lines: Sequence[Line] = ()  # this part, for an adapter that splits
    rich: bool = False  # render the lines in the platform's markup
    note: str = ""  # goes after the text
    uploads: Sequence[Upload] = ()  # for an adapter whose message holds its files
    file_urls: Mapping[str, str | None] = field(default_factory=dict)  # by name, for one that lists them

    @property
    def buttons(self) -> list[str]:
        question = self.message.question
        return question.choices if question and question.is_whole else []


class Ack(str):
    """An acknowledgement that has the platform's ids, by which a reply finds the message."""

    chat_id: str
    message_id: str

    def __new__(cls, noun: str, chat_id: object, message_id: object) -> Self:
        ack = super().__new__(cls, f"{noun} {message_id}")
        ack.chat_id, ack.message_id = str(chat_id), str(message_id)
        return ack


class Adapter(ABC):
    platform: str
    honours_key = False  # the platform drops a repeat for as long as any ladder lasts
    chats_move = False  # `send` can raise MovedError
    # Files follow the text as further parts; or the one message holds them; or it lists them, and none is sent.
    files_go: Literal["after", "inside", "listed"] = "after"
    shows_subject = False  # above the text, where a title would stand twice
    polls_threads = False  # its listener must be told which threads to read

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.timeout = settings.delivery.timeout.total_seconds()

    @abstractmethod
    def target(self, address: str) -> Target:
        """Read what follows `PLATFORM:`. Raises ValueError with the fix."""

    def check(self, target: Target) -> None:  # noqa: B027 - few adapters have one
        """A further check, made only when a job is made or edited."""

    def home(self) -> str | None:
        """The home channel's address."""
        return None

    def lacks(self, target: Target) -> str | None:
        """What must be set before anything can be sent there."""
        return None

    def warnings(self, target: Target) -> list[str]:
        """What is unwise about sending there, each with its fix."""
        return []

    def daily_limit(self) -> int | None:
        """How many messages the platform takes in a day, if that is few."""
        return None

    def holds_credentials(self, target: Target) -> bool:
        """Whether they are in the address itself, which an entry freezes."""
        return False

    def sent_at(self, ack: Ack) -> float | None:
        """By the platform's clock, if the acknowledgement tells."""
        return None

    def takes_replies(self, target: Target) -> bool:
        """Whether what is written there is listened to."""
        return False

    def route(self, target: Target, job_id: str) -> Route:
        return Route(f"{target.platform}:{target.chat_id}", target.platform)

    def paces(self, target: Target) -> list[Pace]:
        """The rate limits that a request counts against, the widest first."""
        return []

    def parts(self, message: Message) -> Iterator[Sequence[Line]]:
        """By default one part with no lines: `send` takes the message whole."""
        yield ()

    @abstractmethod
    def send(self, request: SendRequest) -> str:
        """Returns the platform's acknowledgement, or raises a SendError."""

    def largest_file(self, target: Target) -> int:
        """In bytes; if files go inside, of all together. 0 if it takes none."""
        return 0

    def send_file(self, request: SendRequest, upload: Upload) -> str:
        raise PermanentError(f"{self.platform} takes no files")

    def can_attach(self, target: Target) -> bool:
        """Whether a long text may go as a file."""
        return False

    def attach(self, request: SendRequest) -> str:
        """Send the whole message as a file."""
        name = "result.md" if request.message.markdown else "result.txt"
        content = request.message.content.encode()
        return self.send_file(request, Upload(name, "text/plain", len(content), BytesIO(content)))

    def _matching(self, address: str, pattern: str, fix: str) -> Target:
        """`pattern` has a group for the chat, and may have one for the thread."""
        if not (match := re.fullmatch(pattern, address, re.ASCII)):
            raise ValueError(fix)
        return Target(platform=self.platform, chat_id=match[1], thread_id=(*match.groups(), None)[1])


class ChatAdapter(Adapter):
    """A platform whose messages have a size limit."""

    limit: ClassVar[int]

    @abstractmethod
    def size(self, lines: Sequence[Line], rich: bool) -> int:
        """In the unit of `limit`."""

    def fits(self, lines: Sequence[Line], rich: bool) -> bool:
        return self.size(lines, rich) <= self.limit - _ROOM_FOR_NOTE

    def parts(self, message: Message) -> Iterator[Sequence[Line]]:
        def fits(lines: Sequence[Line]) -> bool:
            # Plain text must fit too, since it is what goes if the markup is refused.
            return all(self.fits(lines, rich) for rich in {False, message.markdown})

        return split(lines_of(message), fits, self.limit - _ROOM_FOR_NOTE)

    def can_attach(self, target: Target) -> bool:
        return self.largest_file(target) > 0


def secret(value: SecretStr | None) -> str:
    return value.get_secret_value().strip() if value else ""
