"""A question's link. It is the only credential, and answers that one question. Opening it changes nothing."""

import asyncio
import time
from collections import deque

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from matins.client.answers import Answers
from matins.core.errors import ConflictError, InputError
from matins.core.model.question import Question
from matins.web.dashboard.rendering import Form, page
from matins.web.errors import status_of

router = APIRouter(include_in_schema=False)

_MISSES_A_MINUTE = 20
_PENALTY = 0.1  # seconds


class Guesses:
    """Past a few misses, each further one delays all lookups a little. A right link is never refused."""

    def __init__(self) -> None:
        self._misses: deque[float] = deque(maxlen=_MISSES_A_MINUTE + 1)
        self._turn = asyncio.Lock()

    async def find(self, answers: Answers, code: str) -> Question:
        async with self._turn:
            if question := await run_in_threadpool(answers.by_link, code):
                return question
            self._misses.append(now := time.monotonic())
            if len(self._misses) > _MISSES_A_MINUTE and now - self._misses[0] < 60:
                await asyncio.sleep(_PENALTY)
                raise HTTPException(429, "Too many wrong links have been tried.", {"retry-after": "60"})
        raise HTTPException(
            404, "No question has this link. It may be cut short, or its question was closed long ago."
        )


@router.api_route("/answer/{code}", methods=["GET", "HEAD"])
async def show_question(request: Request, code: str) -> Response:
    return _page(request, await request.app.state.guesses.find(request.app.state.client.answers, code))


@router.post("/answer/{code}")
async def answer_question(request: Request, code: str, form: Form) -> Response:
    answers: Answers = request.app.state.client.answers
    question = await request.app.state.guesses.find(answers, code)
    is_browser = "text/html" in request.headers.get("accept", "")
    try:
        if "answer" not in form:
            raise InputError("Send the form field answer, as in: curl -d answer=yes URL", field="answer")
        given = form["answer"], "link", form.get("reason"), form.get("key")
        question = await run_in_threadpool(answers.give, question, *given)
    except (ConflictError, InputError) as error:
        if not is_browser:
            return JSONResponse({"error": str(error)}, status_of(error))
        question = await run_in_threadpool(answers.question, question.id)
        problem = "Your answer came too late, and was not taken." if question.state != "open" else str(error)
        return _page(request, question, status_of(error), problem, form)
    # Relative, since a proxy may serve us under a path.
    return (
        Response(status_code=303, headers={"location": code})
        if is_browser
        else JSONResponse(question.model_dump(mode="json"))
    )


def _page(
    request: Request,
    question: Question,
    status: int = 200,
    problem: str = "",
    typed: dict[str, str] | None = None,
) -> Response:
    response = page(request, "answer.html", status, question=question, problem=problem, typed=typed or {})
    response.headers["x-robots-tag"] = "noindex"
    return response
