"""What every platform's listener has in common."""

import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

from matins.core.model.target import ChatPlace
from matins.core.settings import Settings
from matins.store import Store

LONG_POLL = 25  # seconds
MOST_READ = 16 << 20  # bytes


class Press(NamedTuple):
    question_id: str
    choice: int


@dataclass(frozen=True, slots=True)
class Heard:
    """A person's message, or their press of a button."""

    id: str  # the same if it is heard again
    place: ChatPlace
    user: str  # an id
    name: str = ""
    at: float | None = None
    text: str = ""
    unreadable: str = ""  # why it has no text
    about: tuple[str, ...] = ()  # the message that it replies to, and then its thread
    press: Press | None = None
    is_direct: bool = False  # the chat has only this person and the bot


class Batch(NamedTuple):
    heard: list[Heard]
    cursor: str  # from which the next poll goes on
    problem: str = ""  # why some chats cannot be read, while the others can


class TakenError(Exception):
    """Another program reads the same bot."""


class Listener(ABC):
    def __init__(self, settings: Settings, store: Store, stopping: threading.Event) -> None:
        self.settings, self._store, self._stopping = settings, store, stopping

    @abstractmethod
    def poll(self, cursor: str) -> Batch:
        """Waits for a while if there is nothing. Raises a SendError or TakenError."""

    def acknowledge(self, heard: Heard, text: str, *, is_over: bool) -> None:  # noqa: B027
        """Show the outcome of a press to whoever made it, on a platform with buttons. `is_over` takes them away."""
