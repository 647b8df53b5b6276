"""The toolsets that a job can be granted: one module each."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from pydantic_ai import ModelRetry, RunContext
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset

from matins.errors import InputError, NotFoundError
from matins.model.values import granted
from matins.worker.agent.bridge import Bridge
from matins.worker.agent.briefing import Briefing
from matins.worker.agent.tools import files, mcp, messages, notes, scheduling, shell, web
from matins.worker.agent.tools.kit import Kit
from matins.worker.attempt import Attempt

_BUILT_IN = {
    "shell": shell.toolset,
    "files": files.toolset,
    "web": web.toolset,
    "notes": notes.toolset,
    "send_message": messages.toolset,
    "schedule": scheduling.toolset,
}


@dataclass
class _Guarded(WrapperToolset[Any]):
    kit: Kit

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        attempt = self.kit.attempt
        await self.kit.bridge.blocking(attempt.act)
        try:
            answer = await super().call_tool(name, tool_args, ctx, tool)
        except (ModelRetry, InputError, NotFoundError, OSError) as error:  # the model can try another way
            raise ToolFailed(attempt.masker.everything(str(error))) from None
        return attempt.masker.values(answer) if isinstance(answer, str) else answer


def toolsets_for(
    attempt: Attempt, bridge: Bridge, briefing: Briefing, cleanup: ExitStack
) -> list[AbstractToolset[Any]]:
    kit = Kit(attempt, bridge, briefing, cleanup)
    names = granted(attempt.job.toolsets, attempt.backend.settings.agent.toolsets)
    chosen = [
        _BUILT_IN[name](kit) if name in _BUILT_IN else mcp.toolset(kit, name.removeprefix("mcp:"))
        for name in names
    ]
    return [_Guarded(each, kit) for each in chosen]
