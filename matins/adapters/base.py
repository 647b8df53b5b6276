"""What every adapter has in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from matins.model.entry import Entry, Message, Outcome
from matins.model.target import Target


class SendError(Exception):
    """A send that the platform did not acknowledge."""

    outcome: ClassVar[Outcome]


class TransientError(SendError):
    """Nothing was sent, and a later try may work."""

    outcome = "transient"


class PermanentError(SendError):
    """Nothing was sent, and trying again will not help."""

    outcome = "permanent"


class UnknownOutcomeError(SendError):
    """It may have arrived."""

    outcome = "unknown"


class WaitError(SendError):
    """The platform said when to come back."""

    outcome = "wait"

    def __init__(self, answer: str, seconds: float) -> None:
        super().__init__(answer)
        self.seconds = seconds


@dataclass(frozen=True, slots=True)
class Route:
    lane: str  # entries with the same lane go in order, one at a time
    endpoint: str  # lanes with the same endpoint share a bounded number of sending threads


class Adapter(ABC):
    @abstractmethod
    def target(self, address: str) -> Target:
        """Read what follows `PLATFORM:`. Raises ValueError with the fix."""

    def route(self, target: Target, job_id: str) -> Route:
        return Route(f"{target.platform}:{target.chat_id}", target.platform)

    @abstractmethod
    def send(self, entry: Entry, message: Message) -> str:
        """Returns the platform's acknowledgement, or raises a SendError."""
