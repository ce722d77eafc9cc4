"""A minimal server on the Python SDK 2.x whose tool sends a log message. Usage: logging_server.py [PORT]"""

import sys

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.types import ToolAnnotations

server = MCPServer("python-logging", version="1.0.0")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
async def greet(context: Context) -> str:
    """Returns a greeting."""
    await context.info("Greeting")
    return "Hello"


if len(sys.argv) > 1:
    server.run("streamable-http", port=int(sys.argv[1]))
else:
    server.run("stdio")
