"""`--approve`: a tool call waits for a person, who sees the very arguments that the tool is then given."""

import json
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.toolsets import ToolsetTool, WrapperToolset

from matins.agent.tools.context import ToolContext
from matins.agent.tools.mcp import own_name
from matins.core import run_context
from matins.core.model.base import did_you_mean
from matins.core.model.question import APPROVE
from matins.core.model.values import START, TOOLS
from matins.core.steps.channel import STEP_KEY
from matins.runs.attempt import RunError


class Gate:
    """Says which of a job's tools need approval."""

    def __init__(self, approve: list[str], toolsets: list[str]) -> None:
        self._approve, self._unlisted = approve, set(toolsets)
        self._known = {START, *TOOLS, *(tool for tools in TOOLS.values() for tool in tools)}

    def covers(self, toolset: str, name: str, tool: ToolsetTool[Any]) -> bool:
        return not {toolset, name, own_name(name, tool)}.isdisjoint(set(self._approve) - {START})

    def note_tools(self, toolset: str, tools: dict[str, ToolsetTool[Any]]) -> None:
        """A name that no tool has may be a misspelling of one that would then run unapproved."""
        self._known |= {*tools, *(own_name(*each) for each in tools.items())}
        self._unlisted.discard(toolset)
        for name in () if self._unlisted else self._approve:
            if name not in self._known and not name.startswith("mcp:"):
                hint = did_you_mean(name, self._known) or " Mend the job's --approve."
                raise RunError(
                    f"It was not started: --approve names {name}, and the agent has no such tool.{hint}"
                )


@dataclass
class Approved(WrapperToolset[Any]):
    context: ToolContext
    toolset: str
    gate: Gate

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        self.gate.note_tools(self.toolset, tools := await super().get_tools(ctx))
        return {
            name: replace(tool, tool_def=replace(tool.tool_def, sequential=True))
            if self.gate.covers(self.toolset, name, tool)
            else tool
            for name, tool in tools.items()
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        if self.gate.covers(self.toolset, name, tool):
            approve = partial(self.context.attempt.asker.approve_call, _described(name, tool_args))
            answer = await self.context.thread.blocking(partial(approve, run_context.get(STEP_KEY)))
            if answer.text != APPROVE:
                why = f"The job's owner rejected it{f': {answer.reason}' if answer.reason else '.'}"
                raise ToolFailed(
                    f"This call needs approval, and was not made. {why if answer.text else answer.outcome}"
                )
        return await super().call_tool(name, tool_args, ctx, tool)


def _described(name: str, arguments: dict[str, Any]) -> str:
    """Text is shown as it is, since a draft is hard to read as JSON. Its later lines are indented, so that none
    can pass for another argument.
    """
    if len(arguments) == 1 and isinstance(only := next(iter(arguments.values())), str):
        return f"Let the agent call {name} with this {next(iter(arguments))}?\n\n{only}"
    lines = [
        f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)}"
        for key, value in arguments.items()
    ]
    return "\n".join(
        [f"Let the agent call {name}?\n", *(line.replace("\n", "\n    ") for line in lines)]
    ).strip()
