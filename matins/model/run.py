"""A run: one occurrence of a job, or one request to run it."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from matins.model.base import Model
from matins.model.time import Moment

RunState = Literal["queued", "running", "ok", "error", "timeout", "lost", "cancelled", "skipped", "missed"]
Trigger = Literal["schedule", "catch_up", "manual"]

FAILED: tuple[RunState, ...] = ("error", "timeout", "lost")
MAX_OUTPUT = 1 << 20
MAX_STDERR = 1 << 16


class Run(Model):
    id: str
    job_id: str
    job_name: str | None = None
    state: RunState
    trigger: Trigger
    scheduled_for: Moment
    started_at: Moment | None = None
    finished_at: Moment | None = None
    attempt: int = Field(0, description="How many times a worker has taken it.")
    exit_code: int | None = None
    error: str | None = Field(None, description="Why it failed, or why it did not run.")
    count: int = Field(1, description="The occurrences that a missed run stands for.")
    until: Moment | None = Field(None, description="The last of those occurrences.")
    silent: bool = Field(False, description="It succeeded, and had nothing to say.")
    worker: str | None = None

    @property
    def finished(self) -> bool:
        return self.state not in ("queued", "running")


class Output(Model):
    """What a run said. `output` is its result; `stderr` is kept for whoever has to debug it."""

    output: str = ""
    stderr: str = ""


@dataclass(frozen=True, slots=True)
class Result:
    """How one attempt at a run ended."""

    state: RunState
    output: str = ""
    stderr: str = ""
    error: str | None = None
    exit_code: int | None = None
    markdown: bool = False
    response_id: str | None = None
    session_id: str | None = None
