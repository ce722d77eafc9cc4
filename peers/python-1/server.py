"""A minimal server on the Python SDK 1.x. Usage: server.py stdio | streamable-http PORT | sse PORT"""

import sys

from mcp.server.fastmcp import Context, FastMCP
from mcp.types import ToolAnnotations

server = FastMCP("python-1", log_level="ERROR")


@server.tool(annotations=ToolAnnotations(readOnlyHint=True))
async def add(a: float, b: float, context: Context) -> float:  # type: ignore[type-arg]
    """Adds two numbers."""
    await context.info("Adding")
    return a + b


@server.resource("peer://motto")
def get_motto() -> str:
    return "Café"


@server.resource("users://{user}")
def get_user(user: str) -> str:
    return f"User {user}"


@server.prompt()
def greet(name: str) -> str:
    """Greets someone."""
    return f"Greet {name}"


if sys.argv[1] == "stdio":
    server.run("stdio")
else:
    server.settings.port = int(sys.argv[2])
    server.run("sse" if sys.argv[1] == "sse" else "streamable-http")
