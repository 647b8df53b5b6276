"""The MCP servers in the settings, over stdio or HTTP. Their tools are named SERVER_TOOL."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from pydantic_ai import ModelRetry, RunContext
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset

from matins.agent.tools.context import ToolContext
from matins.core.model.ids import derive, new_token
from matins.core.model.run import MAX_STDERR
from matins.runs.attempt import Attempt, RunError
from matins.runs.capture import Capture
from matins.runs.environment import inherited
from matins.runs.process.child import existing_workdir, last_words
from matins.runs.process.guardian import guardian
from matins.runs.process.tree import MARK, end_trees

_OWN_NAME = "matins_own_name"
_LONGEST_NAME = 64  # at OpenAI, which also takes only letters, digits, - and _


@dataclass
class _ServerLog:
    """The file that a server has as its stderr."""

    server: str
    path: Path
    attempt: Attempt

    def text(self) -> str:
        capture = Capture(MAX_STDERR // 4, self.attempt.masker.secrets)
        with self.path.open("rb") as file:
            while chunk := file.read(1 << 16):
                capture.write(chunk)
        return capture.text().strip()

    def keep(self) -> None:
        if text := self.text():
            self.attempt.stderr.write(f"The MCP server {self.server} wrote:\n{text}\n".encode())


@dataclass
class _Server(WrapperToolset[Any]):
    server: str
    log: _ServerLog | None
    tools: dict[str, ToolsetTool[Any]] = field(default_factory=dict)  # by the names that the model knows

    async def __aenter__(self) -> Self:
        with self._explained("cannot be reached"):
            return await super().__aenter__()

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        with self._explained("could not list its tools"):
            own = await super().get_tools(ctx)
        self.tools = {name: own[each] for name, each in _names(self.server, own).items()}
        return {
            name: replace(tool, toolset=self, tool_def=_renamed(tool.tool_def, name))
            for name, tool in self.tools.items()
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        own = self.tools[name]
        with self._explained(f"failed in its tool {own.tool_def.name}"):
            return await super().call_tool(own.tool_def.name, tool_args, ctx, own)

    @contextmanager
    def _explained(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, ModelRetry | ToolFailed) and not _has_gone(error):
                raise  # the tool's own refusal, which is for the model
            said = last_words(self.log.text()) if self.log else ""
            cause = str(error) or type(error).__name__
            raise RunError(f"The MCP server {self.server} {what}: {cause}\n{said}".strip()) from None


def own_name(name: str, tool: ToolsetTool[Any]) -> str:
    """What a tool's server calls it."""
    return str((tool.tool_def.metadata or {}).get(_OWN_NAME, name))


def _renamed(tool: ToolDefinition, name: str) -> ToolDefinition:
    return replace(tool, name=name, metadata={**(tool.metadata or {}), _OWN_NAME: tool.name})


def _has_gone(error: Exception) -> bool:
    from mcp import MCPError
    from mcp.types import CONNECTION_CLOSED

    # Servers use this code for errors of their own too.
    cause = error.__cause__
    return isinstance(cause, MCPError) and (cause.code, cause.message) == (
        CONNECTION_CLOSED,
        "Connection closed",
    )


def _names(server: str, tools: Iterable[str]) -> dict[str, str]:
    """Each tool under a name that every provider takes. One whose name is fine already keeps it."""
    safe = {tool: re.sub(r"[^\w-]|^(?=[\d-])", "_", f"{server}_{tool}", flags=re.ASCII) for tool in tools}
    names: dict[str, str] = {}
    for tool in sorted(safe, key=lambda each: not safe[each].endswith(each)):
        name = safe[tool]
        if name in names or len(name) > _LONGEST_NAME:
            name = f"{name[: _LONGEST_NAME - 9]}_{derive(server, tool)[:8]}"
        names[name] = tool
    return names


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
    log = None
    if server.url:
        transport = StreamableHttpTransport(
            server.url, {key: each.get_secret_value() for key, each in server.headers.items()}
        )
    else:
        file = context.cleanup.enter_context(tempfile.NamedTemporaryFile(prefix="matins-mcp-"))  # noqa: SIM115
        log = _ServerLog(name, Path(file.name), context.attempt)
        context.cleanup.callback(log.keep)
        # The server is one of the run's processes, and ends with the run or with the worker.
        mark = new_token()
        guardian.watch(mark)
        context.cleanup.callback(guardian.forget, mark)
        context.cleanup.callback(end_trees, (), {mark}, 1.0)
        context.attempt.files.make_folder()
        transport = StdioTransport(
            server.command[0],
            server.command[1:],
            env=inherited() | context.attempt.variables | server.env | {MARK: mark},
            cwd=str(existing_workdir(context.attempt)),
            keep_alive=False,
            log_file=log.path,
        )
    return _Server(MCPToolset(transport, init_timeout=60), name, log)
