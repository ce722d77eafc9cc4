"""The three sizes of `scale`, and the servers and files of one size, each made when a case first needs it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import inputs
from client import Params, build_server_entry, write_gateway_config
from common import MCPROOF, Cost, measure_command

TOOLS_PER_SERVER = 25
# A busy machine must not turn a slow start into a shorter list.
LONG_DISCOVERY_TIMEOUT = {"discoveryTimeoutMs": 100_000}
SIMPLE_TOOLS = [
    inputs.build_simple_tool("small", text={"type": "string"}),
    inputs.build_simple_tool("routed", region={"type": "string", "x-mcp-header": "Region"}, text={"type": "string"}),
]


@dataclass(frozen=True)
class Size:
    tools: int
    servers: int
    result_bytes: int
    results: int


SIZES = {
    "small": Size(tools=5, servers=2, result_bytes=1024, results=100),
    "medium": Size(tools=500, servers=20, result_bytes=16 * 2**20 // 10, results=10_000),
    "large": Size(tools=5_000, servers=200, result_bytes=16 * 2**20, results=100_000),
}


@dataclass
class Workspace:
    size: Size
    directory: Path
    # Holds the processes that stay running from one case to the next.
    exit_stack: ExitStack

    def measure_mcproof(self, *arguments: str | Path, exit_codes: Sequence[int] = (0,)) -> Cost:
        return measure_command([MCPROOF, *arguments], self.directory, exit_codes)

    def write(self, name: str, text: str) -> str:
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return name

    @cached_property
    def tools(self) -> list[inputs.Json]:
        return inputs.generate_tools(self.size.tools)

    @cached_property
    def many_tools_server(self) -> list[str]:
        """A server with many tools, and as many resources and prompts."""
        features = inputs.generate_resources_and_prompts(self.size.tools, 0, "A short text.")
        return inputs.write_server(self.directory / "wide", [*self.tools, *SIMPLE_TOOLS], features)

    def write_large_result_server(self, shape: str) -> list[str]:
        """A server with one tool, whose result is large."""
        files = {f"tools.call.{shape}": inputs.generate_result(shape, self.size.result_bytes)}
        return inputs.write_server(self.directory / shape, [inputs.build_result_tool(shape)], files)

    @cached_property
    def combined_server(self) -> list[str]:
        size = self.size.result_bytes
        files = inputs.generate_resources_and_prompts(self.size.tools, 0, inputs.generate_long_text(size))
        files |= {f"tools.call.{shape}": inputs.generate_result(shape, size) for shape in inputs.SHAPES}
        descriptors = [*self.tools, *SIMPLE_TOOLS, *map(inputs.build_result_tool, inputs.SHAPES)]
        return inputs.write_server(self.directory / "wide-and-heavy", descriptors, files)

    @cached_property
    def server_entries(self) -> dict[str, Params]:
        """The configuration entries of many servers, alternately legacy and modern."""
        servers = {}
        for seed in range(self.size.servers):
            descriptors = [*inputs.generate_tools(TOOLS_PER_SERVER - len(SIMPLE_TOOLS), seed), *SIMPLE_TOOLS]
            features = inputs.generate_resources_and_prompts(TOOLS_PER_SERVER, seed, "A short text.")
            command = inputs.write_server(self.directory / f"servers/{seed}", descriptors, features)
            servers[f"s{seed}"] = build_server_entry([*command, ("legacy", "modern")[seed % 2]])
        return servers

    def configure_gateway(self, name: str, servers: Params, **settings: object) -> list[str]:
        return write_gateway_config(self.directory / "gateways" / name, servers, **LONG_DISCOVERY_TIMEOUT, **settings)


Case = Callable[[Workspace], Cost]
Cases = Iterator[tuple[str, Case]]
