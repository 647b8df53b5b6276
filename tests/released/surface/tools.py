"""The MCP tools: their arguments, and the fields of their answers."""

import asyncio

from mcp import Client, StdioServerParameters

from tests.released.surface.shapes import described, fields


def facts(stack):
    return asyncio.run(_facts(stack))


async def _facts(stack):
    found = []
    async with Client(StdioServerParameters(command=stack.program, args=["mcp"], env=stack.env)) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content
            found.extend(fields(f"mcp {tool} answer", result.structured_content))
            return result.structured_content

        for tool in (await client.list_tools()).tools:
            found += described(f"mcp {tool.name} input", tool.input_schema, tool.input_schema, is_input=True)
        await call("preview_schedule", schedule="@daily")
        await call("create_job", schedule="@yearly", prompt="Any news?", name="brief")
        await call("edit_job", job="brief", prompt="Any more?")
        await call("read_result", run_id=(await call("run_job", job="brief"))["id"], wait=60)
        await call("acknowledge", entry_id=(await call("read_inbox"))["inbox"][0]["id"])
        await call("list_jobs")
        for tool in ("list_runs", "pause_job", "resume_job", "remove_job"):
            await call(tool, job="brief")
    return found
