"""Answering questions, and replying to an agent's result."""

from matins.client.arguments import reference
from matins.client.lookup import Lookup
from matins.client.runs import RunMethods
from matins.core import run_context
from matins.core.actor import local_user
from matins.core.errors import ForbiddenError, NotFoundError
from matins.core.model.base import quoted
from matins.core.model.question import Question
from matins.core.model.run import Run
from matins.core.steps.link import is_inside_worker


class QuestionMethods(RunMethods):
    def questions(self, job: str | None = None, *, all: bool = False) -> list[Question]:
        """The open questions of a job, or of every job, newest first. With `all`, the closed ones too."""
        job_id = self._lookup.history_id(job)
        return list(self._store.questions.newest(job_id, only_open=not all))

    def answer(self, question_id: str, text: str) -> Question:
        """The first answer wins. A later one raises ConflictError, which says who answered and what."""
        return self._store.questions.answer(self._to_answer(question_id), text, local_user())

    def approve(self, question_id: str) -> Question:
        question = self._to_answer(question_id)
        return self._store.questions.answer(question, question.choice_for(approving=True), local_user())

    def reject(self, question_id: str, reason: str | None = None) -> Question:
        """An agent is told the reason."""
        question = self._to_answer(question_id)
        return self._store.questions.answer(
            question, question.choice_for(approving=False), local_user(), reason
        )

    def reply(self, run_id: str, text: str, *, wait: bool = False) -> Run:
        """A new run, in which a finished run's agent goes on with its conversation."""
        run = self.get_run(self._store.conversations.reply(self._to_reply_to(run_id), text))
        return self.wait(run.id) if wait else run

    def _to_answer(self, question_id: str) -> Question:
        _refuse_inside_run("answer a question")
        return find_question(self._lookup, question_id)

    def _to_reply_to(self, run_id: str) -> str:
        _refuse_inside_run("reply to an agent")
        return self.get_run(run_id).id


def find_question(lookup: Lookup, question_id: str) -> Question:
    if stored := lookup.open().questions.look((typed := reference(question_id)).lower()):
        return stored.record
    raise NotFoundError(
        f"No question has the id {quoted(typed)}. `matins questions` shows the open ones, each with its id."
    )


def _refuse_inside_run(what: str) -> None:
    if run_context.get("MATINS_RUN_ID") or is_inside_worker():
        raise ForbiddenError(f"A run may not {what}. Only a person may, from outside any run.")
