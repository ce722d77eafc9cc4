"""The gateway compared with its peers, each in front of the same native echo server, with `mcproof bench` as the client."""

import json
import os
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from client import build_server_entry, connect_stdio, run_bench, write_gateway_config
from common import (
    LEGACY,
    PEERS,
    STATELESS,
    BenchmarkError,
    Measurements,
    find_example,
    find_free_port,
    format_duration,
    print_table,
    read_cpu_seconds,
    read_memory_megabytes,
    run_server,
    run_setup_command,
)

COMPRESSOR_VERSION = "0.38.2"
PROXY_VERSION = "0.6.0"
ROUNDS = 5
# Claude Code and Codex speak the stateless revision and declare elicitation, and most servers are legacy ones.
HOST_PATH = "mcproof, direct, as real hosts"
HOST_CAPABILITIES = '{"elicitation": {}}'
LOAD = ("--duration", "300ms", "--warmup", "100ms")
SMALL, LARGE = ("echo", {"text": "x" * 100}), ("fill", {"bytes": 1_000_000})
COLUMNS = {
    "small": ("100 B call, p50", "{:.0f} us"),
    "pinned": ("The same on one core", "{:.0f} us"),
    "rate": ("Calls/s, 32 in flight", "{:,.0f}"),
    "large": ("1 MB result, p50", "{:.2f} ms"),
    "cpu": ("CPU per call", "{:.1f} us"),
    "memory": ("Idle memory", "{:.1f} MB"),
}

Call = tuple[str, dict[str, Any]]
Row = dict[str, float]


@dataclass
class GatewayTarget:
    """A gateway or relay in front of the echo server."""

    name: str
    command: list[str]
    # The port and the path, if it serves HTTP.
    address: tuple[int, str] | None = None
    revision: str = LEGACY
    capabilities: str = "{}"
    prefix: str = ""
    # The wrapper tool that calls other tools, and the names of its two arguments.
    wrapper: tuple[str, str, str] | None = None

    def build_flags(self, call: Call) -> list[str]:
        tool, arguments = self.prefix + call[0], call[1]
        if self.wrapper:
            tool, arguments = self.wrapper[0], {self.wrapper[1]: tool, self.wrapper[2]: arguments}
        client_flags = ["--revision", self.revision, "--capabilities", self.capabilities]
        return [*client_flags, "--tool", tool, "--arguments", json.dumps(arguments)]


def install_compressor() -> str:
    directory = PEERS / "compressor"
    if not os.environ.get("MCP_COMPRESSOR") and not (directory / "bin/mcp-compressor").exists():
        run_setup_command([sys.executable, "-m", "venv", directory])
        run_setup_command([directory / "bin/pip", "install", "-q", f"mcp-compressor=={COMPRESSOR_VERSION}"])
    return os.environ.get("MCP_COMPRESSOR") or str(directory / "bin/mcp-compressor")


def install_proxy() -> str:
    directory = PEERS / "mcp-proxy"
    if not os.environ.get("MCP_PROXY") and not (directory / "bin/mcp-proxy").exists():
        run_setup_command(["cargo", "install", "mcp-proxy", "--version", PROXY_VERSION, "--root", directory])
    return os.environ.get("MCP_PROXY") or str(directory / "bin/mcp-proxy")


def build_gateway_command(directory: Path, expose: str, revision: str = LEGACY, count: int = 1) -> list[str]:
    """Returns the command of a gateway in front of `count` echo servers."""
    echo = build_server_entry([find_example("echo_server"), *(["--stateless"] if revision == STATELESS else [])])
    return [
        *write_gateway_config(directory / revision, {f"s{index}": echo for index in range(count)}),
        "serve",
        "--expose",
        expose,
    ]


@contextmanager
def pin_to_one_core() -> Iterator[None]:
    """Pins new processes to one core, since wake-ups across cores make latency vary at random."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def measure_idle_memory(command: list[str]) -> float:
    """Returns the memory of a stdio process after it has listed its tools."""
    with connect_stdio(command) as client:
        client.exchange({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}, {})
        return read_memory_megabytes(client.pid, "VmRSS")


def measure_target(target: GatewayTarget) -> Row:
    target_arguments = ["http://127.0.0.1:{}{}".format(*target.address)] if target.address else ["--", *target.command]

    def measure_p50(call: Call) -> float:
        return float(run_bench(*target.build_flags(call), *LOAD, *target_arguments)["latencyUs"]["p50"])

    if target.address is None:
        row = {} if target.command[0] == "sh" else {"memory": measure_idle_memory(target.command)}
        with pin_to_one_core():
            row["pinned"] = measure_p50(SMALL)
        row["rate"] = run_bench(*target.build_flags(SMALL), "-c32", *LOAD, *target_arguments)["perSecond"]
        return row | {"small": measure_p50(SMALL), "large": measure_p50(LARGE) / 1e3}
    with run_server(target.command, target.address[0]) as process:
        run_bench("-n1", *target_arguments)
        row = {
            "memory": read_memory_megabytes(process.pid, "VmRSS"),
            "small": measure_p50(SMALL),
            "large": measure_p50(LARGE) / 1e3,
        }
        before = read_cpu_seconds(process.pid)
        report = run_bench(
            *target.build_flags(SMALL), "-c32", "--duration", "500ms", "--warmup", "0s", *target_arguments
        )
        cpu = (read_cpu_seconds(process.pid) - before) / report["requests"] * 1e6
        return row | {"rate": report["perSecond"], "cpu": cpu}


def compare_with_peer(
    targets: list[GatewayTarget], make_peer: Callable[[], GatewayTarget]
) -> Callable[[str], list[float]]:
    """Prints the table. Returns a function from a column to the ratios of mcproof's rows to the peer's."""
    try:
        peers = [make_peer()]
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"The peer could not be installed: {error}", file=sys.stderr)
        peers = []
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    # Each round measures every target, so that a spike in load does not affect only one.
    for target in [*peers, *targets] * ROUNDS:
        for key, value in measure_target(target).items():
            samples[target.name][key].append(value)
    rows = {name: {key: statistics.median(values) for key, values in row.items()} for name, row in samples.items()}
    keys = [key for key in COLUMNS if any(key in row for row in rows.values())]
    cells = [
        [name, *(COLUMNS[key][1].format(row[key]) if key in row else "" for key in keys)] for name, row in rows.items()
    ]
    print_table(["Gateway", *(COLUMNS[key][0] for key in keys)], cells)
    if not peers:
        raise BenchmarkError("the peer could not be installed, so there are no ratios")
    mcproof_rows = [row for name, row in rows.items() if name.startswith("mcproof")]
    return lambda key: [row[key] / rows[peers[0].name][key] for row in mcproof_rows]


def run_stdio(directory: Path) -> Measurements:
    echo = find_example("echo_server")

    def build_peer() -> GatewayTarget:
        command = [install_compressor(), "--server-name", "s0", "--", echo]
        return GatewayTarget("mcp-compressor", command, wrapper=("s0_invoke_tool", "tool_name", "tool_input"))

    targets = [
        GatewayTarget("A bare relay", ["sh", "-c", 'cat | "$0" | cat', echo]),
        GatewayTarget(
            "mcproof, `run`",
            build_gateway_command(directory, "meta"),
            prefix="s0:",
            wrapper=("run", "tool", "parameters"),
        ),
        GatewayTarget("mcproof, direct", build_gateway_command(directory, "direct")),
        GatewayTarget(
            "mcproof, direct, stateless", build_gateway_command(directory, "direct", STATELESS), revision=STATELESS
        ),
        GatewayTarget(
            HOST_PATH, build_gateway_command(directory, "direct"), revision=STATELESS, capabilities=HOST_CAPABILITIES
        ),
    ]
    get_ratios = compare_with_peer(targets, build_peer)
    # The worst of the gateway's rows is the one that counts.
    yield "stdio/latency", max(get_ratios("small"))
    yield "stdio/rate", min(get_ratios("rate"))
    yield "stdio/large", max(get_ratios("large"))


def run_http(directory: Path) -> Measurements:
    def build_target(name: str, revision: str) -> GatewayTarget:
        port = find_free_port()
        command = [*build_gateway_command(directory, "direct", revision), "--http", f"127.0.0.1:{port}"]
        return GatewayTarget(name, command, (port, "/mcp"), revision)

    def build_peer() -> GatewayTarget:
        port, settings = find_free_port(), directory / "proxy.toml"
        settings.write_text(
            f'[proxy]\nname = "proxy"\nseparator = "/"\n[proxy.listen]\nhost = "127.0.0.1"\nport = {port}\n'
            f'[observability]\nlog_level = "error"\n'
            f'[[backends]]\nname = "s0"\ntransport = "stdio"\ncommand = {json.dumps(find_example("echo_server"))}\n'
        )
        return GatewayTarget("mcp-proxy", [install_proxy(), "--config", str(settings)], (port, "/"), prefix="s0/")

    host_path = replace(build_target(HOST_PATH, LEGACY), revision=STATELESS, capabilities=HOST_CAPABILITIES)
    get_ratios = compare_with_peer(
        [build_target("mcproof, direct", LEGACY), build_target("mcproof, direct, stateless", STATELESS), host_path],
        build_peer,
    )
    yield "http/rate", min(get_ratios("rate"))
    yield "http/cpu", max(get_ratios("cpu"))


def run_startup(directory: Path) -> Measurements:
    command = build_gateway_command(directory, "meta", count=50)
    first_list_ms = statistics.median(
        run_bench("-n1", "--revision", LEGACY, "--", *command)["firstListMs"] for _ in range(21)
    )
    memory = measure_idle_memory(command)
    header = ["Servers, with `--expose meta`", "From the start to the first `tools/list`", "Idle memory"]
    print_table(header, [["50", format_duration(first_list_ms / 1e3), f"{memory:.1f} MB"]])
    yield "start/list", first_list_ms
    yield "start/memory", memory
