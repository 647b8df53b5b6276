"""What the roles tell a trace. These classes do nothing, and serve while tracing is off."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opentelemetry.trace import TracerProvider

    from matins.core.model.entry import Entry, Message, Outcome
    from matins.core.model.run import Result, Run


class AttemptTrace:
    """A run's time on one worker: an attempt, or the part of one between two waits."""

    provider: "TracerProvider | None" = None

    def as_parent(self, run: "Run") -> "Run":
        """The run, with this span as the parent of its processes, its messages and its followers."""
        return run

    def make_current(self) -> None:
        """For the rest of the calling context, which must be the run's own."""

    def begin_step(self, id: str, name: str, parent: str, attempt: int) -> None:
        """Not for one that is replayed."""

    def end_step(self, id: str, state: str) -> None:
        """`ok`, `error` or `interrupted`."""

    def record_wait(self, name: str, parent: str, state: str, lasted: int) -> None:
        """A sleep or a question that has just ended. It may have begun on another worker."""

    def end(self, result: "Result | None", *, handed_back: bool) -> None:
        """With neither, the run was taken from this worker, and the beat records that."""


_NO_TRACE = AttemptTrace()


class Recorder:
    def begin_attempt(self, run: "Run", *, with_steps: bool) -> AttemptTrace:
        return _NO_TRACE

    def in_trace(self, run: "Run") -> "Run":
        """For a run that no worker holds: so that what follows from its end joins its trace."""
        return run

    def record_lost(self, run: "Run") -> None:
        """The span that its worker did not live to send."""

    def record_send(self, entry: "Entry", message: "Message", outcome: "Outcome", began: int) -> None:
        """`began` is in nanoseconds."""

    def close(self) -> None:
        """It waits only briefly for a collector that is down."""
