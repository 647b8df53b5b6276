"""What an adapter plug-in may raise, to say how a send failed."""

from matins.delivery.platforms.errors import (
    PermanentError,
    RejectedError,
    ThreadGoneError,
    TransientError,
    UnknownOutcomeError,
    WaitError,
)

__all__ = [
    "PermanentError",
    "RejectedError",
    "ThreadGoneError",
    "TransientError",
    "UnknownOutcomeError",
    "WaitError",
]
