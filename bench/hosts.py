"""Every host profile on 500 and 5,000 tools, the count of their tokens, and the whole `hosts` command."""

from pathlib import Path

import inputs
from common import MCPROOF, Command, Measurements, find_example, format_duration, measure_median, print_table

SMALL_TOOL_COUNT, LARGE_TOOL_COUNT = 500, 5_000
ROUNDS = 5
PREDICTION_TITLE = "All profiles"
ZOD_KEYWORDS = {"additionalProperties": False, "$schema": "http://json-schema.org/draft-07/schema#"}


def generate_tools(count: int) -> list[inputs.Json]:
    """Returns tools of which every second one has the root keywords that Zod writes."""
    tools = inputs.generate_tools(count)
    for tool in tools[::2]:
        tool["inputSchema"] |= ZOD_KEYWORDS
    return tools


def measure_cpu_seconds(directory: Path, tool_count: int) -> dict[str, float]:
    """Returns the CPU time of each case. It is that of a whole process, so it includes parsing the tools."""
    tools = generate_tools(tool_count)
    tools_file = directory / "tools.json"
    tools_file.write_text(inputs.encode_compact(tools), encoding="utf-8")
    server = inputs.write_server(directory / "server", tools)

    library = find_example("library_bench")
    commands: dict[str, Command] = {
        PREDICTION_TITLE: [library, "predict", tools_file],
        "Context cost": [library, "cost", tools_file],
        "`mcproof hosts`": [MCPROOF, "hosts", "--", *server],
    }
    return {title: measure_median(ROUNDS, command, directory).cpu for title, command in commands.items()}


def run(directory: Path) -> Measurements:
    small = measure_cpu_seconds(directory, SMALL_TOOL_COUNT)
    large = measure_cpu_seconds(directory, LARGE_TOOL_COUNT)
    rows = [[title, format_duration(small[title]), format_duration(large[title])] for title in small]
    print_table(["CPU", f"{SMALL_TOOL_COUNT:,} tools", f"{LARGE_TOOL_COUNT:,} tools"], rows)
    yield "hosts/cpu", large[PREDICTION_TITLE]
    yield "hosts/growth", large[PREDICTION_TITLE] / small[PREDICTION_TITLE]
