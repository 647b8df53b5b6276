"""The MCP server: a thin surface over the client, within the trust rule."""
