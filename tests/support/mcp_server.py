"""A real MCP server: on stdio, or on HTTP at the port that it is given."""

import os
import sys

from mcp.server import MCPServer
from mcp.server.mcpserver import Image
from mcp.types import CallToolResult, TextContent

server = MCPServer("tickets")


@server.tool()
def count(queue: str) -> str:
    """Count a queue's tickets."""
    return f"{queue} has 7; pid {os.getpid()}; key {os.environ.get('OPENAI_API_KEY')}"


@server.tool()
def export(form: str):
    """Far more than a model can read."""
    text = f"first {'x' * 2_000_000} last"
    if form == "error":
        return CallToolResult(content=[TextContent(type="text", text=text)], is_error=True)
    picture = Image(data=bytes(6 << 20), format="png")
    return {
        "text": text,
        "json": {"rows": [text]},
        "parts": [text, text],
        "picture": ["first", picture, "last"],
    }[form]


@server.tool()
def crash() -> str:
    """Exit in the middle of a call."""
    print("the database is locked", file=sys.stderr, flush=True)
    os._exit(1)


def add_tool_called(name):
    server.tool(name)(lambda: f"I am {name}")


for each in ("queue.size", "queue_size", "queue." + "long" * 20):
    add_tool_called(each)


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()
