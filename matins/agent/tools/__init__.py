"""The toolsets that a job can be granted: one module each."""

from dataclasses import dataclass
from typing import Any

from pydantic_ai import ModelRetry, RunContext
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset

from matins.agent.tools import asking, files, history, mcp, messages, notes, scheduling, search, shell, web
from matins.agent.tools.answers import fitted
from matins.agent.tools.approval import Approved, Gate
from matins.agent.tools.context import LONGEST_ANSWER, ToolContext
from matins.core.errors import InputError, NotFoundError
from matins.core.model.values import granted
from matins.runs.capture import shortened

_BUILT_IN = {
    "shell": shell.toolset,
    "files": files.toolset,
    "web": web.toolset,
    "notes": notes.toolset,
    "send_message": messages.toolset,
    "search": search.toolset,
    "history": history.toolset,
    "ask": asking.toolset,
    "schedule": scheduling.toolset,
}


@dataclass
class _Guarded(WrapperToolset[Any]):
    context: ToolContext

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        attempt = self.context.attempt
        try:
            answer = await super().call_tool(name, tool_args, ctx, tool)
        except (ModelRetry, InputError, NotFoundError, OSError) as error:  # the model can try another way
            raise ToolFailed(shortened(attempt.masker.everything(str(error)), LONGEST_ANSWER)) from None
        return fitted(answer, attempt.masker)


def toolsets_for(context: ToolContext) -> dict[str, AbstractToolset[Any]]:
    names = granted(context.attempt.job.toolsets, context.attempt.settings.agent.toolsets)
    chosen = [
        _BUILT_IN[name](context) if name in _BUILT_IN else mcp.toolset(context, name.removeprefix("mcp:"))
        for name in names
    ]
    if approve := context.attempt.job.approve:
        gate = Gate(approve, names)
        chosen = [Approved(each, context, name, gate) for name, each in zip(names, chosen, strict=True)]
    return {name: _Guarded(each, context) for name, each in zip(names, chosen, strict=True)}
