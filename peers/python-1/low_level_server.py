"""A minimal stdio server on the low-level `Server` class of the Python SDK 1.x."""

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

GREET = types.Tool(
    name="greet",
    description="Returns a greeting.",
    inputSchema={"type": "object", "properties": {}},
    annotations=types.ToolAnnotations(readOnlyHint=True),
)


async def list_tools() -> list[types.Tool]:
    return [GREET]


async def call_tool(name: str, _arguments: object) -> list[types.TextContent]:
    if name != GREET.name:
        raise ValueError("No tool has that name")
    return [types.TextContent(type="text", text="Hello")]


async def main() -> None:
    server = Server("low-level", version="1.0.0")
    server.list_tools()(list_tools)  # type: ignore[no-untyped-call]
    server.call_tool()(call_tool)
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


anyio.run(main)
