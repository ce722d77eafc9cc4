"""Every speed, memory and recall target, and the table that compares the measurements with them."""

import operator
from collections.abc import Collection, Mapping
from typing import NamedTuple

from common import print_table

RELATIONS = {"at most": operator.le, "under": operator.lt, "at least": operator.ge}


class Target(NamedTuple):
    description: str
    relation: str
    limit: float
    unit: str


# A key starts with the name of the benchmark that measures it.
TARGETS = {
    "check/cpu": Target("`check`: CPU for each verdict", "at most", 0.45, " ms"),
    "check/memory": Target("`check`: peak memory", "at most", 40, " MB"),
    "check/starts": Target("`check`: server starts for five revisions", "at most", 40, ""),
    "check/recall": Target("`check`: unseen defects caught, which needs a server written apart", "at least", 95, "%"),
    "runner/time": Target("`check`: wall time, to the official runner's", "at most", 0.5, "x"),
    "stdio/latency": Target("Gateway on stdio: p50, to mcp-compressor's", "at most", 0.5, "x"),
    "stdio/rate": Target("Gateway on stdio: calls a second, to mcp-compressor's", "at least", 8, "x"),
    "stdio/large": Target("Gateway on stdio: time for 1 MB, to mcp-compressor's", "at most", 0.5, "x"),
    "http/rate": Target("Gateway on HTTP: calls a second, to mcp-proxy's", "at least", 2, "x"),
    "http/cpu": Target("Gateway on HTTP: CPU a call, to mcp-proxy's", "at most", 0.5, "x"),
    "start/memory": Target("Gateway: idle memory with 50 servers and no model", "at most", 17, " MB"),
    "start/list": Target("Gateway: first `tools/list` with 50 servers", "at most", 15, " ms"),
    "search/toole@1": Target("`find`: recall@1 on ToolE, 3 points over the baseline", "at least", 59.6, "%"),
    "search/toole@5": Target("`find`: recall@5 on ToolE, 3 points over the baseline", "at least", 78.0, "%"),
    "search/livemcpbench@1": Target("`find`: recall@1 on LiveMCPBench, as the baseline", "at least", 52.8, "%"),
    "search/livemcpbench@5": Target("`find`: recall@5 on LiveMCPBench, as the baseline", "at least", 64.2, "%"),
    "search/query": Target("`find`: CPU of a hybrid query over 10,000 tools, p99", "under", 20, " ms"),
    "search/embed": Target("`find`: first embedding of 500 tools", "at most", 30, " s"),
    "tables/time": Target("`test`: 10,000 rows, to twice the calls alone plus a second", "under", 1, "x"),
    "tables/growth": Target("`test`: time for ten times the rows (about ten times)", "at most", 12, "x"),
    "drift/time": Target("`lock` and `drift` of 5,000 tools together", "under", 1, " s"),
    "hosts/cpu": Target("All host profiles on 5,000 tools: CPU", "under", 1, " s"),
    "hosts/growth": Target("All host profiles: CPU for ten times the tools (about ten times)", "at most", 12, "x"),
    "fuzz/defects": Target("`fuzz`: distinct defects triggered, to mcp-fuzzer's", "at least", 2, "x"),
    "fuzz/rate": Target("`fuzz`: cases a second, to mcp-fuzzer's", "at least", 10, "x"),
    "code/latency": Target("`code` with one tool call: p50", "at most", 5, " ms"),
    "code/runaway": Target("A runaway script: its end, after its limit", "at most", 1, " s"),
    "tasks/get": Target("`tasks/get` with 100,000 tasks, to that with 100 (as quick)", "at most", 1.1, "x"),
    "registry/memory": Target("Registry: peak memory of a sync of 100,000 versions", "under", 200, " MB"),
    "registry/search": Target("Registry: a search of them", "under", 100, " ms"),
    "files/time": Target("The slowest refusal of a hostile file", "at most", 1, " s"),
    "files/memory": Target("The most memory for such a refusal", "under", 1000, " MB"),
    "scale/failures": Target("Cases that fail at some size, 16 MiB results among them", "at most", 0, ""),
    "scale/growth": Target("The most CPU for ten times the input (about ten times)", "at most", 15, "x"),
    "soak/faults": Target("Soak of a million calls: rules broken, of answers, memory or descriptors", "at most", 0, ""),
    "soak/growth": Target("Soak: growth of memory, second quarter to last (flat)", "at most", 2, " MB"),
}
# No benchmark can measure these, so they do not decide the exit code.
UNMEASURABLE_TARGETS = {"check/recall"}


def print_results(measurements: Mapping[str, float], benchmarks: Collection[str]) -> bool:
    """Prints the table, and returns whether these benchmarks met all their targets."""
    rows, are_all_met = [], True
    for key, (description, relation, limit, unit) in TARGETS.items():
        measurement = measurements.get(key)
        is_met = measurement is not None and RELATIONS[relation](measurement, limit)
        verdict = "not run" if measurement is None else "met" if is_met else "**short**"
        measured = "" if measurement is None else format(measurement, ".0f" if measurement >= 100 else ".3g") + unit
        rows.append([description, f"{relation} {limit:g}{unit}", measured, verdict])
        are_all_met &= is_met or key in UNMEASURABLE_TARGETS or key.partition("/")[0] not in benchmarks
    print_table(["Target", "Limit", "Measured", "Verdict"], rows)
    return are_all_met
