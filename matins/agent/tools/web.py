"""Fetching pages. pydantic-ai's tool checks each redirect, and connects to the address that it checked."""

import re
from dataclasses import dataclass
from typing import Any

from pydantic_ai import ModelRetry, RunContext
from pydantic_ai.common_tools.web_fetch import web_fetch_tool
from pydantic_ai.toolsets import AbstractToolset, FunctionToolset, ToolsetTool, WrapperToolset

from matins.agent.tools.context import LARGEST_FILE, LONGEST_ANSWER, ToolContext

_OUR_ADVICE = "The owner can allow it with allow_private_urls = true, under [agent] in Matins' settings."


@dataclass
class _InOurTerms(WrapperToolset[Any]):
    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        try:
            return await super().call_tool(name, tool_args, ctx, tool)
        except ModelRetry as refusal:  # its advice names options that only a programmer could set
            raise ModelRetry(re.sub(r"Pass `allow_local.*", _OUR_ADVICE, refusal.message)) from None


def toolset(context: ToolContext) -> AbstractToolset[Any]:
    private = context.attempt.settings.agent.allow_private_urls
    fetch = web_fetch_tool(
        max_content_length=LONGEST_ANSWER,
        allow_local_urls=private,
        max_download_bytes=LARGEST_FILE,
        allowed_domains=context.attempt.job.allowed_hosts or None,
    )
    return _InOurTerms(FunctionToolset([fetch]))
