"""A question that a run puts to a person. An approval is one whose choices are `approve` and `reject`."""

import re
from dataclasses import dataclass, field
from typing import Literal, Self

from pydantic import Field

from matins.core.errors import InputError
from matins.core.model.base import Extensible, Model, check_text, quoted, well_formed
from matins.core.model.time import Moment, parse_duration

QuestionKind = Literal["question", "approval"]
QuestionState = Literal["open", "answered", "expired", "withdrawn"]

APPROVE, REJECT = "approve", "reject"
MAX_TEXT = 200_000  # bytes: of a question, an answer or a reply
MAX_QUESTIONS = 1000  # in one run
_MAX_CHOICES, _LONGEST_CHOICE = 20, 100
_YES, _NO = (APPROVE, "approved", "yes", "y"), (REJECT, "rejected", "no", "n")
_LINK = re.compile(r"(?:(?<=answer/)|(?<=answer\\/)|(?<=answer%2F))[0-9a-f]{17,}")


class Question(Model):
    id: str
    run_id: str
    job_id: str
    job_name: str | None = None
    kind: Extensible[QuestionKind]
    text: str
    choices: list[str] = Field([], description="With none, any text answers it.")
    default: str | None = Field(None, description="What the run goes on with if it expires.")
    state: Extensible[QuestionState]
    answer: str | None = None
    reason: str | None = Field(None, description="Why it was rejected.")
    answered_by: str | None = None
    asked_at: Moment
    expires_at: Moment
    closed_at: Moment | None = None

    @property
    def outcome(self) -> str:
        """What has become of it, in a sentence."""
        when = f"{self.closed_at or self.expires_at:%Y-%m-%d %H:%M} UTC"
        if self.state == "answered":
            verdicts = {APPROVE: "approved", REJECT: "rejected"} if self.kind == "approval" else {}
            what = verdicts.get(self.answer or "", f"answered {quoted(self.answer, 200)}")
            who = "through its link" if self.answered_by == "link" else f"by {self.answered_by}"
            return f"It was {what} {who}, at {when}" + (
                f": {quoted(self.reason, 200)}." if self.reason else "."
            )
        if self.state == "expired":
            return f"No one answered it by {when}."
        if self.state == "withdrawn":
            return f"It was withdrawn at {when}, since its run had ended or its job was removed."
        return f"It is open until {when}."

    @property
    def if_unanswered(self) -> str:
        if self.kind == "approval":
            return "No answer is a rejection."
        return "" if self.default is None else f"With no answer, it goes on with {quoted(self.default)}."

    def understand(self, typed: str) -> tuple[str, str | None]:
        """The answer that a person's words give, and their reason for a rejection."""
        if self.kind != "approval":
            return understood(typed, self.choices), None
        word, _, rest = re.sub(r"[\s,:;.!]+", " ", checked_words(typed, "answer"), count=1).partition(" ")
        if word.casefold() in _YES and not rest:  # alone, since "yes, but…" approves something else
            return APPROVE, None
        if word.casefold() in _NO:
            return REJECT, rest or None
        raise InputError("Say approve, or reject and perhaps why. Nothing else counts.", field="answer")

    def choice_for(self, *, approving: bool) -> str:
        """So `approve` and `reject` also serve a question of yes or no."""
        if found := [each for each in self.choices if each.casefold() in (_YES if approving else _NO)]:
            return found[0]
        choices = f" Its choices are: {', '.join(self.choices)}." if self.choices else ""
        raise InputError(f"It is no question of yes or no. Use `matins answer {self.id} TEXT`.{choices}")


@dataclass(frozen=True, slots=True)
class Asking:
    """A question that has yet to be opened."""

    text: str
    choices: list[str] = field(default_factory=list)
    default: str | None = None
    timeout: int | None = None
    kind: QuestionKind = "question"

    @classmethod
    def approval(cls, text: str) -> Self:
        return cls(text, [APPROVE, REJECT], kind="approval")

    @classmethod
    def checked(cls, text: object, choices: object, default: object, timeout: str | None) -> Self:
        if not (isinstance(text, str) and text.strip()):
            raise InputError("A question needs text.")
        if len((text := well_formed(text).replace("\0", "�")).encode()) > MAX_TEXT:
            raise InputError(f"A question can have {MAX_TEXT // 1000} kB at most. Shorten it.")
        if not (isinstance(choices, list) and len(choices) <= _MAX_CHOICES and all(map(_is_choice, choices))):
            raise InputError(
                f'A question\'s choices are a list of up to {_MAX_CHOICES} texts, such as ["yes", "no"]. '
                f"Each is one line of up to {_LONGEST_CHOICE} characters, with no space at its ends."
            )
        if len({each.casefold() for each in choices}) < len(choices):
            raise InputError("Two of a question's choices are the same, but for letter case. Remove one.")
        if not (default is None or (isinstance(default, str) and (default in choices or not choices))):
            wanted = f"one of its choices: {', '.join(choices)}" if choices else "text"
            raise InputError(f"A question's default must be {wanted}.")
        try:
            if (span := None if timeout is None else parse_duration(timeout)) == 0:
                raise ValueError("it is zero; give the person some time")
        except ValueError as error:
            raise InputError(f"A question's timeout: {error}.") from None
        return cls(text, choices, default and well_formed(default), span)


def understood(typed: str, choices: list[str]) -> str:
    text = checked_words(typed, "answer")
    for spelling in (text.casefold(), text.casefold().rstrip(".!")):
        if found := [each for each in choices if each.casefold() == spelling]:
            return found[0]
    if choices:
        raise InputError(f"That is not one of its choices: {', '.join(choices)}.", field="answer")
    return text


def checked_words(typed: object, name: str) -> str:
    """An answer or a reply. A model may read it, so a link that was pasted into it is left out."""
    if not (isinstance(typed, str) and typed.strip()):
        raise InputError(f"The {name} is empty. Write some text.", field=name)
    try:
        if len(check_text(typed).encode()) > MAX_TEXT:
            raise ValueError(f"it is longer than the limit of {MAX_TEXT // 1000} kB; shorten it")
    except ValueError as error:
        raise InputError(f"{name}: {error}.", field=name) from None
    return without_links(typed.strip())


def without_links(text: str) -> str:
    return _LINK.sub("***", text)


def sounds_like_answer(text: str, question: Question) -> bool:
    words = (*_YES, *_NO, "ok", "okay", "sure", "go", "go ahead", "do it", "yep", "nope", "stop", "👍", "👎")
    return text.strip(" .!").casefold() in (*words, *map(str.casefold, question.choices))


def _is_choice(text: object) -> bool:
    return (
        isinstance(text, str)
        and 0 < len(text) <= _LONGEST_CHOICE
        and [text] == well_formed(text).strip().splitlines()
        and "\0" not in text
    )
