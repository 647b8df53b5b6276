"""What a toolset is built from."""

from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any

from pydantic_ai.toolsets import FunctionToolset

from matins.agent.dependencies import Dependencies
from matins.agent.prompt import PromptBuilder
from matins.runs.attempt import Attempt
from matins.runs.run_thread import RunThread

LONGEST_ANSWER = 40_000  # of a tool, in bytes
LARGEST_FILE = 5 << 20  # in a tool's answer


@dataclass(frozen=True, slots=True)
class ToolContext:
    attempt: Attempt
    dependencies: Dependencies
    thread: RunThread
    prompt_builder: PromptBuilder
    cleanup: ExitStack

    def offer(self, *functions: Callable[..., str]) -> FunctionToolset[Any]:
        """Plain functions as tools. They run in the run's own thread, and so in its context."""
        return FunctionToolset([self._in_run_thread(function) for function in functions], sequential=True)

    def _in_run_thread(self, function: Callable[..., str]) -> Callable[..., Awaitable[str]]:
        @wraps(function)
        async def tool(**arguments: Any) -> str:
            return await self.thread.blocking(partial(function, **arguments))

        return tool
