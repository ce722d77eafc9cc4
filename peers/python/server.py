"""A minimal server on the Python SDK. Usage: server.py stdio | streamable-http PORT | sse PORT"""

import sys

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("python", version="1.0.0")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add(a: float, b: float) -> float:
    """Adds two numbers."""
    return a + b


@server.resource("peer://motto")
def motto() -> str:
    return "Café"


@server.resource("users://{user}")
def record(user: str) -> str:
    return f"User {user}"


@server.prompt()
def greet(name: str) -> str:
    """Greets someone."""
    return f"Greet {name}"


if sys.argv[1] == "stdio":
    server.run("stdio")
elif sys.argv[1] == "sse":
    server.run("sse", port=int(sys.argv[2]))
else:
    server.run("streamable-http", port=int(sys.argv[2]))
