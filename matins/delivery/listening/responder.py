"""Does what a listed person's message asks for, and says what came of it. Hearing it twice does nothing more."""

from typing import NamedTuple

from matins.core.actor import acting_as
from matins.core.errors import ConflictError, InputError, NotFoundError
from matins.core.logs import log
from matins.core.model.question import APPROVE, Question, sounds_like_answer
from matins.core.model.time import HOUR, instant
from matins.delivery.listening.base import Heard, Press
from matins.store import Store
from matins.store.chats import Sent

_HOW = "To answer a question, reply to its message, or use its buttons or its link."


class Response(NamedTuple):
    text: str
    once_for: str = ""  # what it is said once for, if not for the message


class Responder:
    def __init__(self, store: Store) -> None:
        self._store = store

    def respond(self, heard: Heard) -> Response | None:
        try:
            with acting_as(_who(heard), "chat"):
                if heard.press:
                    return self._pressed(heard, heard.press)
                if sent := self._replied_to(heard):
                    return self._replied(heard, sent)
                return self._stray(heard)
        except (ConflictError, InputError, NotFoundError) as error:
            return Response(str(error))

    def _replied_to(self, heard: Heard) -> list[Sent]:
        """A message is read some time after it was written, and cannot answer what was asked in between."""
        target = heard.place.target
        for place in heard.about:
            said = self._store.chats.sent(target.platform, target.chat_id, place)
            if seen := [each for each in said if each.message_id == place or each.at <= (heard.at or 0)]:
                return seen
        return []

    def _pressed(self, heard: Heard, press: Press) -> Response:
        question = self._question(press.question_id)
        return self._answer(heard, question, "".join(question.choices[press.choice : press.choice + 1]))

    def _replied(self, heard: Heard, sent: list[Sent]) -> Response | None:
        """`sent` is the message that it replies to, or what we have said in its thread."""
        if heard.unreadable:
            return Response(heard.unreadable)
        questions = self._questions(sent)
        # One that this very message has answered, if it is heard again, must not pass its answer on to the next.
        waiting = [
            each for each in questions if self._store.questions.was_answered_with(each.id, _token(heard))
        ]
        waiting = waiting or [each for each in questions if each.state == "open"]
        if len(waiting) > 1:
            return Response(
                "Several questions are open here, so nothing was answered. Use the link of the one that you mean."
            )
        results = [each for each in sent if not each.question_id]
        is_late = sent[-1].question_id and any(
            sounds_like_answer(heard.text, each) for each in questions[-1:]
        )
        if results and not (waiting or is_late):
            run_id = self._store.conversations.reply(
                results[-1].run_id, heard.text, _token(heard), heard.place
            )
            log.info("reply heard", run_id=run_id, user=heard.user)
            return None

        question = waiting[0] if waiting else self._question(sent[-1].question_id or "")
        was_cut = any(each.question_id == question.id and not each.is_whole for each in sent)
        if (
            was_cut
            and waiting
            and question.kind == "approval"
            and question.understand(heard.text)[0] == APPROVE
        ):
            return Response(
                "Nothing was approved, since this chat could not show all of it. Approve it at its link."
            )
        return self._answer(heard, question, heard.text)

    def _stray(self, heard: Heard) -> Response | None:
        """It answers nothing. If it may have been meant to, say how."""
        target = heard.place.target
        questions = self._questions(self._store.chats.sent(target.platform, target.chat_id))
        if waiting := [each for each in questions if each.state == "open"]:
            meant = heard.is_direct or any(sounds_like_answer(heard.text, each) for each in waiting)
            text = heard.unreadable or f"That was not taken as an answer. {_HOW}"
            return Response(text, "" if meant else f"{heard.user} {waiting[-1].id}")
        last = questions[-1] if questions else None
        if (
            last
            and last.closed_at
            and sounds_like_answer(heard.text, last)
            and self._store.now() - instant(last.closed_at) < HOUR
        ):
            return Response(f"No question is open here. As for the last one: {last.outcome}")
        if heard.is_direct:
            return Response(
                "No question is open here. To go on with an agent's result, reply to its message."
            )
        return None

    def _answer(self, heard: Heard, question: Question, text: str) -> Response:
        answered = self._store.questions.answer(question, text, _who(heard), token=_token(heard))
        log.info("question answered", question_id=question.id, run_id=question.run_id, user=heard.user)
        return Response(answered.outcome)

    def _question(self, id: str) -> Question:
        if stored := self._store.questions.look(id):
            return stored.record
        raise NotFoundError("That question was closed long ago, and is no longer kept.")

    def _questions(self, sent: list[Sent]) -> list[Question]:
        return self._store.questions.get_many(
            list(dict.fromkeys(filter(None, (each.question_id for each in sent))))
        )


def _who(heard: Heard) -> str:
    name = " ".join(heard.name.split())
    return f"{heard.place.target.platform}:{heard.user}" + f" ({name})" * bool(name)


def _token(heard: Heard) -> str:
    return f"{heard.place.target.platform} {heard.id}"
