"""Questions and replies. Only an admin answers, since a model may hold any other token."""

from fastapi import APIRouter
from pydantic import ConfigDict, Field

from matins.core.model.base import Model
from matins.core.model.question import Question
from matins.core.model.run import Run
from matins.web.api.common import AnyJob, Key, Paged
from matins.web.caller import CurrentCaller, open_to

router = APIRouter()


class _Body(Model):
    model_config = ConfigDict(extra="forbid", defer_build=False)


class Answer(_Body):
    answer: str = Field(description="One of its choices, if it has any.")


class Rejection(_Body):
    reason: str | None = Field(None, description="An agent is told it.")


class Reply(_Body):
    text: str


@router.get("/questions")
@open_to("read")
def list_questions(
    caller: CurrentCaller, paging: Paged, job: AnyJob = None, all: bool = False
) -> list[Question]:
    """The open ones, newest first. With `all`, the closed ones too."""
    return paging.items(caller.pages.questions(paging.window, job, None if all else "open"))


@router.get("/questions/{question_id}")
@open_to("read")
def get_question(caller: CurrentCaller, question_id: str) -> Question:
    return caller.client.answers.question(question_id)


@router.post("/questions/{question_id}/answer")
def answer_question(caller: CurrentCaller, question_id: str, body: Answer, key: Key = None) -> Question:
    """The first answer wins. A later one gets 409, and is told who answered and what."""
    return caller.answer(caller.client.answers.question(question_id), body.answer, key=key)


@router.post("/questions/{question_id}/approve")
def approve_question(caller: CurrentCaller, question_id: str, key: Key = None) -> Question:
    question = caller.client.answers.question(question_id)
    return caller.answer(question, question.choice_for(approving=True), key=key)


@router.post("/questions/{question_id}/reject")
def reject_question(
    caller: CurrentCaller, question_id: str, body: Rejection | None = None, key: Key = None
) -> Question:
    question = caller.client.answers.question(question_id)
    return caller.answer(question, question.choice_for(approving=False), body.reason if body else None, key)


@router.post("/runs/{run_id}/reply", status_code=202)
def reply_to_run(caller: CurrentCaller, run_id: str, body: Reply, key: Key = None) -> Run:
    """A new run, in which the agent goes on with its conversation."""
    return caller.client.answers.reply(run_id, body.text, key)
