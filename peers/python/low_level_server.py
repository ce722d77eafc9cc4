"""A minimal stdio server on the low-level `Server` class of the Python SDK 2.x."""

import anyio
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

GREET = types.Tool(
    name="greet",
    description="Returns a greeting.",
    input_schema={"type": "object", "properties": {}},
    annotations=types.ToolAnnotations(read_only_hint=True),
)


async def list_tools(_context: ServerRequestContext, _params: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[GREET])


async def call_tool(_context: ServerRequestContext, params: types.CallToolRequestParams) -> types.CallToolResult:
    if params.name != GREET.name:
        raise MCPError(types.INVALID_PARAMS, "No tool has that name")
    return types.CallToolResult(content=[types.TextContent(text="Hello")])


async def main() -> None:
    server = Server("low-level", version="1.0.0", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


anyio.run(main)
