"""Since when this beat has been watching without a break."""


class Watch:
    """After an outage or a sleep, silence proves nothing about a worker, and occurrences are late."""

    def __init__(self, longest_pause: int) -> None:
        self._longest_pause = longest_pause
        self._last: int | None = None
        self.since = 0

    def tick(self, now: int) -> None:
        if self._last is None or abs(now - self._last) > self._longest_pause:
            self.since = now
        self._last = now

    def interrupt(self) -> None:
        self._last = None

    @property
    def unbroken_for(self) -> int:
        return 0 if self._last is None else self._last - self.since
