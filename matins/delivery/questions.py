"""Words a question as it is sent: with its link, and as much of it as the platform can hold."""

from itertools import islice

from matins.core.model.entry import Message, ShownQuestion
from matins.core.model.question import Question
from matins.core.model.time import relative_to
from matins.delivery import notices
from matins.delivery.links import is_loopback
from matins.delivery.platforms.base import Adapter

_OPENING = 300  # characters of a question that is too long


def as_sent(message: Message, question: Question, url: str, adapter: Adapter, now: int) -> Message:
    if question.state != "open":
        return message.model_copy(
            update={"body": f"A question of job '{message.title}' needs no answer. {question.outcome}"}
        )

    def worded(*, is_whole: bool) -> Message:
        shown = ShownQuestion(**dict(question), reminder=message.reminder, url=url, is_whole=is_whole)
        heading = "Reminder: " * message.reminder + notices.asks(message.title, question.kind)
        lines = [
            *_how(question, url, typed=is_whole and adapter.takes_replies(message.target)),
            f"It expires {relative_to(now, question.expires_at)}. {question.if_unanswered}".strip(),
        ]
        body = f"{heading}:\n\n{question.text if is_whole else _too_long(question)}"
        return message.model_copy(update={"body": body, "footer": "\n".join(lines), "question": shown})

    whole = worded(is_whole=True)
    return whole if len(list(islice(adapter.parts(whole), 2))) == 1 else worded(is_whole=False)


def _too_long(question: Question) -> str:
    """The start of a command says nothing of its end, so none of an approval is shown."""
    opening = "" if question.kind == "approval" else f"{question.text[:_OPENING]}…\n\n"
    return f"{opening}It is too long for this chat. Read all of it at the link."


def _how(question: Question, url: str, *, typed: bool) -> list[str]:
    lines = []
    if typed and question.kind == "approval":
        lines.append("Reply to this message with approve, or with reject and why.")
    elif question.choices and question.kind != "approval":
        lines.append(
            f"{'Reply to this message with one of' if typed else 'Choices'}: {', '.join(question.choices)}"
        )
    elif typed:
        lines.append("Reply to this message with your answer.")
    lines.append(f"{'Or answer' if typed else 'Answer'} here: {url}")
    if is_loopback(url) and not typed:
        commands = notices.commands_to_answer(question.id, question.kind)
        lines.append(
            f"That link opens only on the machine that runs Matins. There you can also use: {commands}"
        )
    return lines
