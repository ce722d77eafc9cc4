"""Runs one agent of the OpenAI Agents SDK for each server, with the SDK's default settings.

Usage: openai_agents_driver.py SERVERS_FILE

The file maps each server's name to its command.
"""

import asyncio
import json
import sys
from pathlib import Path

from agents import Agent, Runner, set_tracing_disabled  # type: ignore[import-not-found]
from agents.mcp import MCPServer, MCPServerStdio  # type: ignore[import-not-found]

MAX_TURNS = 100_000


async def run_agent(servers: list[MCPServer]) -> None:
    await Runner.run(Agent(name="mcproof", model="mock", mcp_servers=servers), "Go", max_turns=MAX_TURNS)


async def run_agents(commands: dict[str, list[str]]) -> None:
    for name, (program, *arguments) in commands.items():
        try:
            async with MCPServerStdio({"command": program, "args": arguments}, name=name) as server:
                await run_agent([server])
        except Exception as error:
            print(f"Error in the server {name}: {error!r}", file=sys.stderr)
            # A request without tools tells the mock model that the SDK itself works.
            await run_agent([])


if __name__ == "__main__":
    set_tracing_disabled(disabled=True)
    asyncio.run(run_agents(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))))
