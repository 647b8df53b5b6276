"""How a send can fail."""

from typing import ClassVar

from matins.core.model.entry import Outcome


class SendError(Exception):
    """A send that the platform did not acknowledge."""

    outcome: ClassVar[Outcome]


class TransientError(SendError):
    """Nothing was sent, and a later try may work."""

    outcome = "transient"


class PermanentError(SendError):
    """Nothing was sent, and trying again will not help."""

    outcome: ClassVar[Outcome] = "permanent"


class UnknownOutcomeError(SendError):
    """It may have arrived."""

    outcome = "unknown"


class WaitError(SendError):
    """The platform said when to come back."""

    outcome = "wait"

    def __init__(self, answer: str, seconds: float) -> None:
        super().__init__(answer)
        self.seconds = seconds


class WaitForAllError(WaitError):
    """The wait holds for everything that the bot sends, and not just for this chat."""


class RejectedError(PermanentError):
    """The credentials are wrong or missing. Everything for this chat waits until they are mended."""

    outcome: ClassVar[Outcome] = "rejected"


class MarkupRefusedError(PermanentError):
    """The same part may go through as plain text."""


class ThreadGoneError(PermanentError):
    """The chat may still be there."""


class MovedError(PermanentError):
    def __init__(self, answer: str, chat_id: str) -> None:
        super().__init__(answer)
        self.chat_id = chat_id
