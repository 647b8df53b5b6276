"""`ask`, by which an agent puts a question to the job's owner."""

from functools import partial
from typing import Any

from pydantic_ai.toolsets import AbstractToolset, FunctionToolset

from matins.agent.tools.context import ToolContext
from matins.core import run_context
from matins.core.model.question import Asking
from matins.core.steps.channel import STEP_KEY


def toolset(context: ToolContext) -> AbstractToolset[Any]:
    async def ask(question: str, choices: list[str] | None = None) -> str:
        """Ask the job's owner, and wait for the answer. It may take hours, so ask only what you cannot decide."""
        asking = Asking.checked(question, choices or [], None, None)
        answer = await context.thread.blocking(
            partial(context.attempt.asker.ask, asking, run_context.get(STEP_KEY))
        )
        return answer.outcome if answer.text is None else answer.text

    return FunctionToolset([ask], sequential=True)
