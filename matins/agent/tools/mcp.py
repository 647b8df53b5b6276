"""The MCP servers in the settings, over stdio or HTTP. Their tools are named SERVER_TOOL."""

import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from pydantic_ai.toolsets import AbstractToolset, WrapperToolset

from matins.agent.tools.context import ToolContext
from matins.core.model.ids import new_token
from matins.runs.attempt import RunError
from matins.runs.environment import inherited
from matins.runs.process.child import existing_workdir
from matins.runs.process.guardian import guardian
from matins.runs.process.tree import MARK, end_trees


@dataclass
class _Named(WrapperToolset[Any]):
    server: str

    async def __aenter__(self) -> Self:
        try:
            return await super().__aenter__()
        except Exception as error:
            raise RunError(f"The MCP server {self.server} cannot be reached: {error}") from None


def toolset(context: ToolContext, name: str) -> AbstractToolset[Any]:
    server = context.attempt.settings.agent.mcp.get(name)
    if server is None:
        raise RunError(
            f"The MCP server {name} is missing: there is no [agent.mcp.{name}] in the worker's settings."
        )
    if not find_spec("fastmcp"):
        raise RunError("MCP is an extra. Install Matins with it: pip install '.[mcp]' in the checkout.")
    from fastmcp.client.transports import StdioTransport, StreamableHttpTransport
    from pydantic_ai.mcp import MCPToolset

    transport: StdioTransport | StreamableHttpTransport
    if server.url:
        transport = StreamableHttpTransport(
            server.url, {key: each.get_secret_value() for key, each in server.headers.items()}
        )
    else:
        # The server is one of the run's processes, and ends with the run or with the worker.
        mark = new_token()
        guardian.watch(mark)
        context.cleanup.callback(guardian.forget, mark)
        context.cleanup.callback(end_trees, (), {mark}, 1.0)
        transport = StdioTransport(
            server.command[0],
            server.command[1:],
            env=inherited() | context.attempt.variables | server.env | {MARK: mark},
            cwd=str(existing_workdir(context.attempt)),
            keep_alive=False,
            log_file=Path(os.devnull),
        )
    return _Named(MCPToolset(transport, init_timeout=60).prefixed(name), name)
