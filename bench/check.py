"""The cost of `mcproof check` on server-everything and the fixture, and compared with the official conformance runner."""

import json
import os
from collections.abc import Callable
from pathlib import Path

from common import (
    FIXTURE,
    LEGACY,
    MCPROOF,
    PEERS,
    Cost,
    Measurements,
    compute_median_cost,
    find_free_port,
    format_duration,
    measure_command,
    measure_median,
    print_table,
    run_server,
    run_setup_command,
)

EVERYTHING = "@modelcontextprotocol/server-everything@2026.8.31"
RUNNER = "@modelcontextprotocol/conformance@0.2.0-alpha.12"
ROUNDS = 5
# The one slow tool is left out, since the official runner does not call it either.
HINTS = "tools: {trigger-long-running-operation: {safe: false}}"
CHECK = [MCPROOF, "check", "--hints", "hints.yaml", "--json", "report.json"]
# Both tools find defects in server-everything.
VERDICT_EXIT_CODES = (0, 1)


def install_node_program(package: str, name: str) -> list[str]:
    directory = PEERS / package.rpartition("/")[2]
    program = directory / "node_modules/.bin" / name
    if not program.exists():
        run_setup_command(["npm", "install", "--silent", "--ignore-scripts", "--prefix", directory, package])
    return ["node", str(program)]


def format_cost(cost: Cost) -> list[str]:
    return [format_duration(cost.wall), format_duration(cost.cpu), f"{cost.megabytes:.0f} MB"]


def run_check(directory: Path) -> Measurements:
    (directory / "hints.yaml").write_text(HINTS)
    servers = {"server-everything": install_node_program(EVERYTHING, "mcp-server-everything"), "The fixture": FIXTURE}
    rows = []
    measurements = []
    for name, command in servers.items():
        cost = measure_median(3, [*CHECK, "--", *command], directory, VERDICT_EXIT_CODES)
        report = json.loads((directory / "report.json").read_text())
        verdict_count = sum(result["outcome"] in ("passed", "failed") for result in report["results"])
        start_count = sum(cell["connections"] for cell in report["cells"])
        rows.append(
            [
                name,
                *format_cost(cost),
                f"{verdict_count:,}",
                format_duration(cost.cpu / verdict_count),
                str(start_count),
            ]
        )
        measurements.append((cost.cpu / verdict_count * 1e3, cost.megabytes, start_count))
    print_table(
        ["Every revision on stdio", "Wall", "CPU", "Memory", "Verdicts", "CPU per verdict", "Server starts"], rows
    )
    yield from zip(("check/cpu", "check/memory", "check/starts"), map(max, zip(*measurements)))


def compare_with_runner(directory: Path) -> Measurements:
    (directory / "hints.yaml").write_text(HINTS)
    server = [*install_node_program(EVERYTHING, "mcp-server-everything"), "streamableHttp"]
    runner = [*install_node_program(RUNNER, "conformance"), "server", "--requirements", LEGACY]

    def measure_on_fresh_server(command: Callable[[str], list[str]]) -> Cost:
        port = find_free_port()
        with run_server(server, port, env={**os.environ, "PORT": str(port)}):
            return measure_command(command(f"http://127.0.0.1:{port}/mcp"), directory, VERDICT_EXIT_CODES)

    # The two alternate, so that a change in the machine's load affects both.
    mcproof_costs = []
    runner_costs = []
    for _ in range(ROUNDS):
        mcproof_costs.append(measure_on_fresh_server(lambda url: [*CHECK, "--revision", LEGACY, url]))
        runner_costs.append(measure_on_fresh_server(lambda url: [*runner, "--url", url]))
    mcproof_cost, runner_cost = compute_median_cost(mcproof_costs), compute_median_cost(runner_costs)
    header = [f"server-everything on HTTP, {LEGACY}", "Wall", "CPU", "Memory"]
    print_table(header, [["mcproof", *format_cost(mcproof_cost)], ["The official runner", *format_cost(runner_cost)]])
    yield "runner/time", mcproof_cost.wall / runner_cost.wall
