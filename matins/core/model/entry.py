"""An entry: one message on its way to one target."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from matins.core.model.base import Extensible, Model
from matins.core.model.file import File
from matins.core.model.ids import derive
from matins.core.model.target import Target
from matins.core.model.time import Duration, Moment

EntryState = Literal["pending", "sending", "retrying", "delivered", "dead"]
Outcome = Literal["sent", "transient", "wait", "permanent", "unknown", "rejected"]

# What a job said, sent or asks; or Matins' own word about a run, or about a delivery.
EntryKind = Literal["result", "message", "question", "notice", "delivery_notice"]
_KINDS: dict[str, EntryKind] = {
    "run.finished": "result",
    "run.message": "message",
    "run.question": "question",
    "chat.response": "message",
    "delivery.dead": "delivery_notice",
    "delivery.rejected": "delivery_notice",
}

RULE = "-------------"  # the envelope's last line

# Two platforms that nothing can send to. The first is a target that had nowhere to lead, so its entries wait
# to be read. The second is one that could be resolved when its job was made, and now cannot.
INBOX, UNRESOLVED = "inbox", "unresolved"


def kind_of(type: str) -> EntryKind:
    """It is stored with the entry, so that no script has to know the types."""
    return _KINDS.get(type, "notice")


def result_body(output: str) -> str:
    return output.strip("\r\n")


def inbox_of(origin: Target | None) -> Target:
    """All threads of a chat share an inbox."""
    chat = origin and origin.model_copy(update={"thread_id": None})
    return Target(platform=INBOX, chat_id=str(chat or ""))


def inbox_lane(inbox: Target) -> str:
    return derive("inbox", inbox.chat_id)


class SendAttempt(Model):
    at: Moment
    outcome: Extensible[Outcome]
    answer: str


class Entry(Model):
    id: str
    run_id: str
    job_id: str
    job_name: str | None = None
    type: str
    target: str
    state: Extensible[EntryState]
    retry_count: int = Field(description="Attempts after the first.")
    next_retry_at: Moment | None = None
    last_error: str | None = None
    created_at: Moment
    delivered_at: Moment | None = None
    attempts: list[SendAttempt] = Field([], description="The latest 20, oldest first.")
    rungs_left: list[Duration] = Field([], description="The delays between the tries that follow the next.")


class ShownQuestion(Model):
    """What an adapter needs to let a person answer."""

    id: str
    kind: str
    text: str
    choices: list[str]
    default: str | None
    expires_at: Moment
    reminder: bool
    url: str
    is_whole: bool = Field(True, exclude=True, description="If the chat cannot hold it, it gets no button.")


class Message(Model):
    """What an entry freezes. A retry sends exactly this, and resolves nothing again."""

    type: str
    target: Target
    title: str = Field(description="For a platform that shows one apart from the text.")
    heading: str = Field(description="The envelope: plain text that goes before the body.")
    body: str
    markdown: bool = Field(False, description="The body is a model's Markdown, not a script's plain text.")
    metadata: dict[str, Any]
    context: dict[str, str]
    siblings: list[Target] = Field([], description="For an unresolved target: those that got their own copy.")
    failure_targets: list[Target] = Field([], description="Who is told if this entry dies.")
    footer: str = Field("", description="Plain text that goes after the body.")
    headline: str | None = Field(None, description="The job's own title, filled in.")
    files: list[File] = []
    in_reply_to: str | None = Field(None, description="The platform's id of the message that it answers.")
    question_id: str | None = None
    reminder: bool = False
    question: ShownQuestion | None = Field(
        None, exclude=True, description="Added as it is sent, so that no stored message holds a link."
    )

    @property
    def content(self) -> str:
        return self.heading + "\n\n".join(filter(None, [self.body, self.footer]))

    @property
    def is_alert(self) -> bool:
        """It says that something is wrong, and must not look like a result."""
        return kind_of(self.type) in ("notice", "delivery_notice") and self.type not in (
            "test",
            "job.recovered",
        )

    @property
    def subject(self) -> str:
        """The title, and what has happened if this is no result."""
        said = {"run.failed": " failed", "job.recovered": " recovered", "run.question": " has a question"}
        title = self.headline or self.title
        what = said.get(self.type, " needs attention" if self.is_alert else "")
        return title if self.headline and what.strip() in title else title + what


class Receipt(Model):
    """What came of a send that was made straight away."""

    target: str
    outcome: Outcome
    answer: str


class Letter(Model):
    """An entry in the inbox."""

    id: str
    run_id: str
    job_id: str
    job_name: str | None
    type: str
    origin: str | None
    created_at: Moment
    content: str
    metadata: dict[str, Any]
    files: list[File] = []


@dataclass(frozen=True, slots=True)
class Pace:
    """A rate limit: one request every `gap` milliseconds, of which `burst` can be saved up."""

    key: str
    gap: int
    burst: int = 1


@dataclass(frozen=True, slots=True)
class NewEntry:
    id: str
    lane: str
    endpoints: list[str]  # its own, and its host if it has one
    ladder: list[int]
    message: Message
