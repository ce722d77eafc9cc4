"""A minimal server on FastMCP 2, 3 or 4. Usage: server.py stdio | streamable-http PORT | sse PORT"""

import sys

from fastmcp import FastMCP

server = FastMCP("fastmcp", version="1.0.0")


@server.tool(annotations={"readOnlyHint": True})
def add(a: float, b: float) -> float:
    """Adds two numbers."""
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
    server.run("stdio", show_banner=False)
else:
    server.run("sse" if sys.argv[1] == "sse" else "http", show_banner=False, host="127.0.0.1", port=int(sys.argv[2]))
