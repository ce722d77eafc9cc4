"""A find, a run and an elicitation through the gateway, on the Python SDK.

Usage: gateway_client.py REVISION (URL | COMMAND...), with the fixture behind the gateway as `fixture`.
"""

import json
import sys

import anyio
from mcp import Client, StdioServerParameters
from mcp.types import ElicitRequestParams, ElicitResult, TextContent


async def handle_elicitation(context: object, params: ElicitRequestParams) -> ElicitResult:
    return ElicitResult(action="accept", content={"name": "Ada"})


async def main() -> None:
    revision, target, *args = sys.argv[1:]
    server = target if target.startswith("http://") else StdioServerParameters(command=target, args=args)
    mode = "auto" if revision >= "2026-07-28" else "legacy"
    async with Client(server, mode=mode, elicitation_callback=handle_elicitation) as client:
        assert client.protocol_version == revision
        found = await client.call_tool("find", {"description": "add two numbers"})
        tool = found.structured_content["tools"][0]["name"]
        total = await client.call_tool("run", {"tool": tool, "parameters": {"a": 1.5, "b": 2}})
        assert total.structured_content == {"sum": 3.5}
        block = (await client.call_tool("run", {"tool": "fixture:ask-name"})).content[0]
        assert isinstance(block, TextContent) and json.loads(block.text)["content"] == {"name": "Ada"}


if __name__ == "__main__":
    anyio.run(main)
