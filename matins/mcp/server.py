"""The server, over stdio or HTTP. The caller's origin comes from how it was started, and never from the model."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from mcp.server import MCPServer, ServerRequestContext
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import CallToolResult, TextContent
from starlette.types import ASGIApp

from matins.client.internal import Client
from matins.client.job_builder import callers_origin
from matins.client.restricted import RestrictedClient, for_mcp
from matins.core.model.target import Target
from matins.core.settings.web import Web
from matins.mcp.tools import Call, Tools

_ABOUT = "Schedule prompts for later or on repeat, and read what came of them."


def over_stdio(client: Client, origin: str | None) -> MCPServer[Any]:
    place = client.router.origin(origin) if origin else callers_origin()
    own = for_mcp(client, place or Target(platform="mcp", chat_id="local"))
    return _server(lambda call: own)


def over_http(client: Client, settings: Web) -> ASGIApp:
    from matins.web.errors import refusal
    from matins.web.guard import Guard
    from matins.web.origin_headers import origin_in

    def caller(call: Call) -> RestrictedClient:
        request: Any = call.request_context.request
        token, origin = request.state.token, origin_in(request.headers, client.adapters)
        return for_mcp(client, origin or Target(platform="mcp", chat_id=token.id), token)

    unguarded = TransportSecuritySettings(enable_dns_rebinding_protection=False)  # ours does that
    app = _server(caller).streamable_http_app(
        stateless_http=True, json_response=True, transport_security=unguarded
    )
    return Guard(app, client.access, settings, refusal)


def _server(caller: Callable[[Call], RestrictedClient]) -> MCPServer[Any]:
    server: MCPServer[Any] = MCPServer("matins", instructions=_ABOUT, version=version("matins"))
    Tools(caller).add_to(server)

    async def refuse_extras(ctx: ServerRequestContext[Any, Any], call_next: Any) -> Any:
        """The SDK drops an unknown argument, and a model would then believe that it had set a command."""
        params = ctx.params or {}
        if ctx.method == "tools/call" and isinstance(given := params.get("arguments"), dict):
            for tool in await server.list_tools():
                known = tool.input_schema.get("properties", {})
                if tool.name == params.get("name") and (extra := sorted(set(given) - set(known))):
                    said = (
                        f"You cannot set {', '.join(extra)[:200]}. It takes: {', '.join(known) or 'nothing'}."
                    )
                    return CallToolResult(content=[TextContent(type="text", text=said)], is_error=True)
        return await call_next(ctx)

    server.middleware.append(refuse_extras)
    return server
