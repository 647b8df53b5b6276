"""A run: one occurrence of a job, or one request to run it."""

import json
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, Json

from matins.core.model.base import Extensible, Model
from matins.core.model.excerpt import Excerpt
from matins.core.model.file import File
from matins.core.model.silence import is_silent
from matins.core.model.target import ChatPlace
from matins.core.model.time import Moment, instant, millis

RunState = Literal[
    "queued", "running", "waiting", "ok", "error", "timeout", "lost", "cancelled", "skipped", "missed"
]
RunFilter = Literal[RunState, "failed"]  # any of FAILED
Trigger = Literal[
    "schedule", "catch_up", "manual", "after", "backfill", "event", "ping", "retry", "reply", "enqueue"
]
WaitingFor = Literal["time", "answer", "task", "turn", "group", "rate", "tenant", "earlier_run"]
TranscriptRole = Literal["instructions", "prompt", "reply", "tool_call", "tool_result"]
# Kinds of failure that the policy treats apart. `model` is any other fault of a model or its provider.
Fault = Literal["unreachable", "quota", "budget", "model", "dispatch"]

# The scripts are handed this too. Any other state is unfinished, even one that only a later release knows.
FINAL_STATES: tuple[RunState, ...] = ("ok", "error", "timeout", "lost", "cancelled", "skipped", "missed")
FAILED: tuple[RunState, ...] = ("error", "timeout", "lost")
MODEL_FAULTS: tuple[Fault, ...] = ("unreachable", "quota", "model")
HOLDING_FAULTS: tuple[Fault, ...] = ("quota", "budget")
MAX_OUTPUT = 1 << 20
MAX_STDERR = 1 << 16
MAX_WHOLE = 16 << 20  # of what is held in memory: an input, what a check reads or a monitor compares

_FromJson = BeforeValidator(lambda value: json.loads(value) if isinstance(value, str) else value)


class SentTask(Model):
    id: str
    app: str
    queue: str
    at: int


class Run(Model):
    id: str
    job_id: str
    job_name: str | None = None
    tenant: str | None = None
    state: Extensible[RunState]
    trigger: Extensible[Trigger]
    scheduled_for: Moment
    started_at: Moment | None = None
    finished_at: Moment | None = None
    attempt: int = Field(0, description="How many times a worker has taken it, not counting wakes.")
    exit_code: int | None = None
    error: str | None = Field(None, description="Why it failed, or why it did not run.")
    count: int = Field(1, description="The occurrences that a missed run stands for.")
    until: Moment | None = Field(None, description="The last of those occurrences.")
    silent: bool = Field(False, description="It succeeded, and had nothing to say.")
    worker: str | None = None
    retry_at: Moment | None = Field(None, description="It has failed, and is queued to be tried again then.")
    waiting_for: Extensible[WaitingFor] | None = Field(
        None, description="Why it is waiting, or is queued and not yet on its way to a worker."
    )
    limit: str | None = Field(None, description="The group or tenant whose limit it waits for.")
    wake_at: Moment | None = Field(
        None, description="When a waiting run goes on, unless an answer comes sooner."
    )
    wakes: int = Field(0, description="How many times it has gone on after a wait.")
    retry_of: str | None = Field(None, description="The run whose steps it took over.")
    reply_to: str | None = Field(None, description="The run whose conversation it goes on with.")
    trial: bool = Field(False, description="It sends nothing, and changes nothing about its job.")
    files: Annotated[list[File], _FromJson] = Field(default_factory=list)
    followers: Annotated[list[str], _FromJson] = Field(
        default_factory=list, description="The runs that its end has started."
    )
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = Field(None, description="In US dollars, if the model's price is known.")
    tool_calls: int | None = None
    response_id: str | None = None
    session_id: str | None = None

    jitter: int = Field(
        0, exclude=True, repr=False, description="Milliseconds by which it was put off on purpose."
    )

    # The policy's own bookkeeping.
    has_side_effects: bool = Field(
        False, exclude=True, repr=False, description="An outside agent has begun, whose work no step records."
    )
    provider_retries: int = Field(0, exclude=True, repr=False)
    retries: int = Field(0, exclude=True, repr=False)
    recoveries: int = Field(0, exclude=True, repr=False)
    hand_backs: int = Field(0, exclude=True, repr=False, description="Attempts that a clean stop cut short.")
    waits_out_holds: bool = Field(
        False, exclude=True, repr=False, description="Its input will not come again."
    )
    has_journal: bool = Field(False, exclude=True, repr=False)
    step_keys: str | None = Field(
        None, exclude=True, repr=False, description="The run that its steps began in."
    )
    input_from: str | None = Field(None, exclude=True, repr=False, description="That run's trigger.")
    chat: Json[ChatPlace] | None = Field(
        None, exclude=True, repr=False, description="Where a reply was written."
    )
    args: Json[dict[str, Any]] | None = Field(
        None, exclude=True, repr=False, description="Given for this run alone."
    )
    task: Json[SentTask] | None = Field(
        None, exclude=True, repr=False, description="This attempt has sent it."
    )
    traceparent: str | None = Field(
        None, exclude=True, repr=False, description="The trace of whoever asked for it."
    )
    woken_at: int | None = Field(None, exclude=True, repr=False)
    cancel: str | None = Field(None, exclude=True, repr=False, description="Why it is asked to stop.")
    unchanged: bool = Field(False, exclude=True, repr=False, description="Its output was like the last one.")
    pinged: bool = Field(
        False, exclude=True, repr=False, description="It runs elsewhere, and pings tell of it."
    )
    seized: bool = Field(False, exclude=True, repr=False, description="Its retry is being dropped.")
    fault: Extensible[Fault] | None = Field(None, exclude=True, repr=False)
    failed_as: Extensible[RunState] = Field("error", exclude=True, repr=False)

    @property
    def requested(self) -> bool:
        """Someone asked for it, as opposed to its job firing."""
        return self.trigger in ("manual", "backfill", "retry", "reply", "enqueue")

    @property
    def cause(self) -> str:
        """Its trigger; or for a retry, that of the first run."""
        return self.input_from or self.trigger

    @property
    def is_aside(self) -> bool:
        """It says nothing of how its job stands: it changes no status or incident, and starts no follower."""
        return self.trial or self.cause == "reply"

    @property
    def claimed_at(self) -> int:
        """By the store's clock, and so a way to know its time without asking."""
        return max(instant(self.started_at) if self.started_at else 0, self.woken_at or 0)

    @property
    def lost_attempts(self) -> int:
        """Earlier ones whose worker died, since the run last waited."""
        return self.attempt - 1 - self.provider_retries - self.retries - self.recoveries - self.hand_backs

    @property
    def queued_for(self) -> str | None:
        """In words, what keeps a queued run from a worker."""
        return {
            "turn": "its turn",
            "group": f"a place in the group {self.limit}",
            "rate": f"the rate of the group {self.limit}",
            "tenant": f"a place within the concurrency of the tenant {self.limit}",
            "earlier_run": "an earlier run of its job",
        }.get(self.waiting_for or "")

    def step_key(self, step_id: str) -> str:
        return f"{self.step_keys or self.id}-{step_id}"

    @property
    def duration(self) -> int | None:
        return millis(self.finished_at - self.started_at) if self.finished_at and self.started_at else None

    @property
    def lateness(self) -> int | None:
        """From when it should have started to when it did, for an on-time occurrence's first attempt."""
        if self.trigger != "schedule" or self.attempt != 1 or not self.started_at:
            return None
        return max(millis(self.started_at - self.scheduled_for) - self.jitter, 0)

    @property
    def finished(self) -> bool:
        return self.state in FINAL_STATES


class TranscriptItem(Model):
    role: Extensible[TranscriptRole]
    text: str
    tool: str | None = None


class Unsent(Model):
    """What a trial would have sent."""

    target: str
    type: str
    subject: str
    content: str = Field(description="Its first 4,000 characters.")
    files: list[str]


class Output(Model):
    """What a run said. `output` is its result; `stderr` is kept for whoever has to debug it."""

    output: str = ""
    stderr: str = ""
    transcript: list[TranscriptItem] = []
    unsent: list[Unsent] = []

    def since(self, seen: "Output") -> "Output | None":
        """What has been printed since. A new attempt starts its output afresh, and then all of it is new."""
        output = _added(self.output, seen.output, MAX_OUTPUT)
        stderr = _added(self.stderr, seen.stderr, MAX_STDERR)
        return Output(output=output, stderr=stderr) if output or stderr else None


def _added(text: str, seen: str, limit: int) -> str:
    return "" if text == seen else Excerpt.of_text(text, limit).since(Excerpt.of_text(seen, limit))


@dataclass(frozen=True, slots=True)
class NotKept:
    """In place of an output of which only the start and the end were kept."""

    size: int


class MonitorState(Model):
    """A monitor's output."""

    digest: str
    text: str
    source: str = ""  # a digest of the URL and the selector, where only the page's text counts


@dataclass(slots=True)
class Session:
    """What an agent has done so far."""

    session_id: str | None = None
    response_id: str | None = None
    model: str | None = None
    tool_calls: int = 0
    warning: str | None = None  # why its answer is in doubt
    transcript: list[TranscriptItem] = field(default_factory=list)
    unsent: list[Unsent] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Result:
    """How one attempt at a run ended."""

    state: RunState
    output: str = ""
    stderr: str = ""
    error: str | None = None
    exit_code: int | None = None
    markdown: bool = False
    session: Session | None = None
    fault: Fault | None = None
    wait: int | None = None  # how long the provider said that the fault would last
    whole: bytes | File | NotKept | None = None  # for its followers, if `output` is not all that it printed
    gated: bool = False  # it succeeded without needing its agent
    seen: MonitorState | None = None  # what its monitor saw, which counts as seen only if it succeeded
    silent: bool | None = None  # None leaves it to the markers in its output
    files: tuple[File, ...] = ()
    left_out: tuple[str, ...] = ()  # why other files are not among them
    digest: str | None = None  # of its output and files, for --only-on-change
    unchanged: bool = False

    @property
    def is_silent(self) -> bool:
        if self.state != "ok" or self.silent is not None:
            return self.state == "ok" and bool(self.silent)
        return is_silent(self.output) and not (self.files and not self.output.strip())


def dollars(cost: float) -> str:
    return "free" if cost == 0 else "under $0.0001" if cost < 0.0001 else f"${cost:.4f}"
