"""`lock` and `drift` on 5,000 plain tools. The times include starting and reading the server in five revisions."""

from pathlib import Path

import inputs
from common import MCPROOF, Measurements, format_duration, measure_median, print_table

TOOLS = 5_000
ROUNDS = 5
# Each has its command, the limit in every tool's schema, and its exit code.
CASES = {"Lock": ("lock", 100, 0), "Drift, no change": ("drift", 100, 0), "Drift, all narrowed": ("drift", 50, 1)}


def build_tool(number: int, limit: int) -> dict[str, object]:
    return {
        "name": f"search_records_{number}",
        "description": f"Searches collection {number}, and returns the records that match.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "query": {"type": "string", "description": "The words to look for"},
                "order": {"enum": ["newest", "oldest"]},
                "limit": {"$ref": "#/$defs/limit"},
            },
            "required": ["query"],
            "$defs": {"limit": {"type": "integer", "minimum": 1, "maximum": limit}},
        },
    }


def run(directory: Path) -> Measurements:
    costs = []
    for command, limit, exit_code in CASES.values():
        server = inputs.write_server(directory / "server", [build_tool(number, limit) for number in range(TOOLS)])
        costs.append(
            measure_median(ROUNDS, [MCPROOF, command, "--lock", "lock.json", "--", *server], directory, [exit_code])
        )
    rows = [[title, format_duration(cost.wall), format_duration(cost.cpu)] for title, cost in zip(CASES, costs)]
    print_table([f"{TOOLS:,} tools", "Wall", "CPU"], rows)
    yield "drift/time", costs[0].wall + costs[1].wall
