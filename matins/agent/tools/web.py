"""Fetching pages. pydantic-ai's tool checks each redirect, and connects to the address that it checked."""

from typing import Any

from pydantic_ai.common_tools.web_fetch import web_fetch_tool
from pydantic_ai.toolsets import AbstractToolset, FunctionToolset

from matins.agent.tools.context import LONGEST_ANSWER, ToolContext


def toolset(context: ToolContext) -> AbstractToolset[Any]:
    private = context.attempt.settings.agent.allow_private_urls
    fetch = web_fetch_tool(
        max_content_length=LONGEST_ANSWER, allow_local_urls=private, max_download_bytes=5 << 20
    )
    return FunctionToolset([fetch])
