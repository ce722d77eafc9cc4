"""A driver for `mcproof check-client`, on the Python SDK.

Usage: client.py (URL | COMMAND...)
"""

import json
import os
import sys
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import anyio
from mcp import Client, StdioServerParameters, types
from mcp.client.sse import sse_client

CANCEL_AFTER_SECONDS = 0.3
Page = TypeVar("Page", bound=types.PaginatedResult)


async def handle_elicitation(context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
    assert isinstance(params, types.ElicitRequestFormParams)
    fields = params.requested_schema["properties"].items()
    content = {
        name: field.get("default", True) for name, field in fields if "default" in field or field["type"] == "boolean"
    }
    return types.ElicitResult(action="accept", content=content)


async def handle_sampling(context: object, params: types.CreateMessageRequestParams) -> types.CreateMessageResult:
    return types.CreateMessageResult(role="assistant", content=types.TextContent(text="Hello"), model="none")


async def list_roots(context: object) -> types.ListRootsResult:
    return types.ListRootsResult.model_validate({"roots": [{"uri": "file:///tmp/project"}]})


@contextmanager
def continue_on_error() -> Iterator[None]:
    """Prints an error, so that the routine continues after it."""
    try:
        yield
    except Exception:
        traceback.print_exc()


async def fetch_pages(capability: object, fetch: Callable[..., Awaitable[Page]]) -> AsyncIterator[Page]:
    cursor = None
    with continue_on_error():
        while capability is not None:
            page = await fetch(cursor=cursor)
            yield page
            if (cursor := page.next_cursor) is None:
                break


async def call_tool(client: Client, name: str, arguments: dict[str, Any]) -> dict[str, str]:
    with anyio.move_on_after(CANCEL_AFTER_SECONDS if name == "slow" else None) as scope:

        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            if name == "slow":
                scope.cancel()

        try:
            result = await client.call_tool(name, arguments, progress_callback=on_progress)
        except Exception as error:
            return {"error": repr(error)}
        text = next((block.text for block in result.content if isinstance(block, types.TextContent)), "")
        return {"error" if result.is_error else "text": text}
    return {"error": "cancelled"}


async def run_routine(client: Client) -> None:
    capabilities = client.server_capabilities
    calls = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}")).get("toolCalls", [])
    arguments = {call["name"]: call["arguments"] for call in calls}
    names = [tool.name async for page in fetch_pages(capabilities.tools, client.list_tools) for tool in page.tools]
    for name in (name for name in names if name != "report"):
        outcome = await call_tool(client, name, arguments.get(name, {}))
        if "report" in names:
            await call_tool(client, "report", {"tool": name, **outcome})
    for uri in [
        item.uri async for page in fetch_pages(capabilities.resources, client.list_resources) for item in page.resources
    ]:
        with continue_on_error():
            await client.read_resource(uri)
    for name in [
        item.name async for page in fetch_pages(capabilities.prompts, client.list_prompts) for item in page.prompts
    ]:
        with continue_on_error():
            await client.get_prompt(name)


async def main() -> None:
    target, *args = sys.argv[1:]
    is_url = target.startswith(("http://", "https://"))
    server = target if is_url else StdioServerParameters(command=target, args=args)
    async with Client(
        sse_client(target) if is_url and target.endswith("/sse") else server,
        mode="auto" if os.environ.get("MCP_CONFORMANCE_PROTOCOL_VERSION", "") >= "2026-07-28" else "legacy",
        client_info=types.Implementation(name="python", version="1.0.0"),
        elicitation_callback=handle_elicitation,
        elicitation_capabilities=types.ElicitationCapability(form=types.FormElicitationCapability()),
        sampling_callback=handle_sampling,
        list_roots_callback=list_roots,
    ) as client:
        await run_routine(client)


if __name__ == "__main__":
    anyio.run(main)
