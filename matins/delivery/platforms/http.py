"""HTTP for adapters: a request, and what its reply means."""

import json
import math
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any

from matins.delivery.platforms.errors import (
    PermanentError,
    RejectedError,
    SendError,
    TransientError,
    UnknownOutcomeError,
    WaitError,
)

_PHRASES = {status.value: status.phrase for status in HTTPStatus}


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes

    def __str__(self) -> str:
        said = "".join(
            each if each.isprintable() else " " for each in self.body[:200].decode(errors="replace")
        )
        return f"HTTP {self.status} {said.strip() or _PHRASES.get(self.status, '')}".strip()

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def json(self) -> dict[str, Any]:
        """The body's object, or an empty one."""
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(self.body), dict):
                return value
        return {}

    def retry_after(self) -> float | None:
        """In seconds. The header holds a number or a date."""
        header = self.headers.get("retry-after", "")
        with suppress(ValueError):
            return float(header) if math.isfinite(float(header)) else None
        with suppress(ValueError, TypeError):
            return (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds()
        return None

    def failure(
        self, answer: str = "", wait: object = None, passing: Container[int] = (408, 429)
    ) -> SendError:
        """What the status alone says. `wait` is the seconds that the body asked for, if it did."""
        answer = answer or str(self)
        if self.ok:  # a captive portal, say: the status is good, but it is not the platform's word
            return UnknownOutcomeError(f"The answer is not an acknowledgement: {answer}")
        if 300 <= self.status < 400:
            return PermanentError(f"HTTP {self.status}: redirects are not followed; use the final URL")
        if self.status == 401:
            return RejectedError(answer)
        if self.status < 500 and self.status not in passing:
            return PermanentError(answer)
        seconds = wait if isinstance(wait, int | float) and math.isfinite(wait) else self.retry_after()
        return TransientError(answer) if seconds is None else WaitError(answer, seconds)


def request(method: str, url: str, timeout: float, *, most_read: int = 256 << 10, **options: Any) -> Reply:
    """Redirects are not followed. Raises a SendError if no status came back."""
    from matins.delivery.platforms.transport import (
        exchange,  # a command that only checks an address is spared this
    )

    return Reply(*exchange(method, url, timeout, most_read, options))


def dig(value: object, *path: str) -> Any:
    """A value inside a reply's JSON, or None if the reply has another shape."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
