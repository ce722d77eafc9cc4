"""The cases of `scale` for the harness's commands and its library."""

import json
import random
import shlex
import time
from functools import partial

import inputs
from client import build_server_entry, connect_stdio, serve_http
from common import (
    FIXTURE,
    LEGACY,
    MCPROOF,
    ROOT,
    STATELESS,
    Cost,
    find_example,
    measure_command,
    read_cpu_seconds,
    read_memory_megabytes,
    require_complete_run,
)
from scale_workspace import SIZES, Cases, Workspace
from tables import write_table

# The data server does not conform in everything, and exit code 1 is still a complete run.
VERDICT_EXIT_CODES = (0, 1)
LONG_TIMEOUT = ("--timeout", "60s")
FORMATS = ("json", "junit", "html", "markdown", "table", "comparison", "badge")


def check_on_http(workspace: Workspace) -> Cost:
    """Checks the server over HTTP, through a gateway."""
    command = [
        *workspace.configure_gateway("front", {"s": build_server_entry(workspace.many_tools_server)}),
        "serve",
        "--expose",
        "direct",
        "--no-model",
    ]
    with serve_http(command) as (_, port):
        revisions = ["--revision", LEGACY, "--revision", STATELESS]
        return workspace.measure_mcproof(
            "check", *revisions, *LONG_TIMEOUT, f"http://127.0.0.1:{port}/mcp", exit_codes=VERDICT_EXIT_CODES
        )


def check_role(subcommand: str, peer: str, workspace: Workspace) -> Cost:
    """The three sizes select one group of checks, one revision, and all five revisions."""
    scopes = {
        SIZES["small"]: ["--revision", LEGACY, "--only", "*-lifecycle/*"],
        SIZES["medium"]: ["--revision", LEGACY],
    }
    return workspace.measure_mcproof(subcommand, *scopes.get(workspace.size, []), "--", MCPROOF, peer, "--", "{server}")


def write_call_test(workspace: Workspace, shape: str, **step: object) -> str:
    """Each kind of step has a file of its own, so that no case loads another's snapshot."""
    return workspace.write(f"{'-'.join([shape, *step])}.yaml", json.dumps({"steps": [{"call": shape, **step}]}))


def test_result(shape: str, workspace: Workspace) -> Cost:
    test = write_call_test(workspace, shape, expect={"result": {"content": {"$type": "array"}}})
    return workspace.measure_mcproof("test", test, *LONG_TIMEOUT, "--", *workspace.write_large_result_server(shape))


def test_snapshot(workspace: Workspace) -> Cost:
    command = ["test", write_call_test(workspace, "tree", snapshot=True), *LONG_TIMEOUT]
    workspace.measure_mcproof(*command, "--update-snapshots", "--", *workspace.write_large_result_server("tree"))
    return workspace.measure_mcproof(*command, "--", *workspace.write_large_result_server("tree"))


def test_rows(offset: int, workspace: Workspace) -> Cost:
    test = write_table(workspace.directory, workspace.size.results, offset)
    return workspace.measure_mcproof("test", test, "--json", "rows.json", "--", *FIXTURE, exit_codes=[offset])


def test_files(workspace: Workspace) -> Cost:
    for number in range(workspace.size.tools):
        step = {"call": "small", "arguments": {"text": str(number)}, "expect": {"result": {"structuredContent": {}}}}
        workspace.write(f"suite/{number % 50}/test{number}.yaml", json.dumps({"steps": [step]}))
    return workspace.measure_mcproof("test", "suite", "--coverage", "--", *workspace.many_tools_server)


def measure_init(workspace: Workspace, server: list[str]) -> Cost:
    cost = workspace.measure_mcproof("init", "--force", "--out", "generated.yaml", *LONG_TIMEOUT, "--", *server)
    require_complete_run((workspace.directory / "generated.yaml").read_bytes())
    return cost


def measure_record(workspace: Workspace, server: list[str], tool: str, calls: int) -> Cost:
    started_at = time.perf_counter()
    with connect_stdio(
        [MCPROOF, "record", "--force", "--out", workspace.directory / "recorded.yaml", "--", *server]
    ) as client:
        client.send("tools/list", {})
        for number in range(calls):
            client.send("tools/call", {"name": tool, "arguments": {"text": str(number)}})
        return Cost(time.perf_counter() - started_at, read_cpu_seconds(client.pid), read_memory_megabytes(client.pid))


def measure_parity(workspace: Workspace, test: str, server: list[str]) -> Cost:
    return workspace.measure_mcproof("parity", test, *LONG_TIMEOUT, "--against", shlex.join(server), "--", *server)


def measure_lock(workspace: Workspace) -> Cost:
    return workspace.measure_mcproof("lock", "--lock", "wide.lock.json", "--", *workspace.many_tools_server)


def measure_drift(is_changed: bool, workspace: Workspace) -> Cost:
    if not (workspace.directory / "wide.lock.json").exists():
        measure_lock(workspace)
    server = workspace.many_tools_server
    if is_changed:
        others = inputs.generate_tools(workspace.size.tools, seed=1)
        changed = [other | {"name": tool["name"]} for tool, other in zip(workspace.tools, others)]
        server = inputs.write_server(
            workspace.directory / "changed", changed, inputs.generate_resources_and_prompts(workspace.size.tools, 0, "")
        )
    return workspace.measure_mcproof("drift", "--lock", "wide.lock.json", "--", *server, exit_codes=[is_changed])


def measure_certify(workspace: Workspace) -> Cost:
    target = {"fixture": [], "revisions": [LEGACY], "transports": ["stdio"], "timeout": "60s"}
    targets = [{"name": f"server-{number}", **target} for number in range(workspace.size.servers)]
    return workspace.measure_mcproof(
        "certify", workspace.write("matrix.yaml", json.dumps({"format": 1, "targets": targets}))
    )


def write_saved_run(workspace: Workspace) -> str:
    """A real run of one cell, repeated under other names. One result in twenty fails, each with a different message."""
    if (workspace.directory / "run.json").exists():
        return "run.json"
    faulty = [*FIXTURE, "--fault", "contents-have-another-uri"]
    workspace.measure_mcproof(
        "check", "--revision", LEGACY, "--strict", "--json", "cell.json", "--", *faulty, exit_codes=[1]
    )
    run, rng = json.loads((workspace.directory / "cell.json").read_text()), random.Random(0)
    failure = next(result["failure"] for result in run["results"] if "failure" in result)
    results = []
    for number in range(workspace.size.results):
        target, index = divmod(number, len(run["results"]))
        results.append(run["results"][index] | {"target": f"server-{target}"})
        if rng.random() < 0.05:
            findings = [failure["findings"][0] | {"observed": inputs.generate_text(rng, 2)}]
            verdict = {"outcome": "failed", "message": inputs.generate_text(rng, 2)}
            results[-1] |= verdict | {"failure": failure | {"findings": findings}}
    cells = [run["cells"][0] | {"target": name} for name in dict.fromkeys(result["target"] for result in results)]
    return workspace.write("run.json", json.dumps(run | {"cells": cells, "results": results}))


def measure_report(report_format: str, workspace: Workspace) -> Cost:
    flags = (
        []
        if report_format == "terminal"
        else [f"--{report_format}"]
        if report_format == "github"
        else [f"--{report_format}", f"report.{report_format}"]
    )
    return workspace.measure_mcproof("report", write_saved_run(workspace), *flags, exit_codes=VERDICT_EXIT_CODES)


def measure_pin(workspace: Workspace) -> Cost:
    """Every pin is in the lock already, so nothing is fetched."""
    locked = json.loads((ROOT / "matrices/runtimes.lock.json").read_text())["pins"]["everything"]
    names = [f"pin-{number}" for number in range(workspace.size.servers)]
    workspace.write("pins.lock.json", json.dumps({"format": 1, "pins": dict.fromkeys(names, locked)}))
    servers = {"stdio": {"command": ["mcp-server-everything"]}}
    targets = [{"name": name, "pin": name, "servers": servers} for name in names]
    pins = {name: {"npm": locked["wanted"]} for name in names}
    matrix = {"format": 1, "lock": "pins.lock.json", "pins": pins, "targets": targets}
    return workspace.measure_mcproof("pin", "--lock-only", workspace.write("pins.yaml", json.dumps(matrix)))


def check_result(shape: str, workspace: Workspace) -> Cost:
    return workspace.measure_mcproof(
        "check", *LONG_TIMEOUT, "--", *workspace.write_large_result_server(shape), exit_codes=VERDICT_EXIT_CODES
    )


def bench_result(shape: str, workspace: Workspace) -> Cost:
    return workspace.measure_mcproof(
        "bench", "-n10", "--tool", shape, *LONG_TIMEOUT, "--", *workspace.write_large_result_server(shape)
    )


def measure_library(workspace: Workspace, *arguments: str) -> Cost:
    return measure_command([find_example("library_bench"), *arguments], workspace.directory)


def list_cases() -> Cases:
    yield (
        "check/tools",
        lambda workspace: workspace.measure_mcproof(
            "check", *LONG_TIMEOUT, "--", *workspace.many_tools_server, exit_codes=VERDICT_EXIT_CODES
        ),
    )
    yield "check/tools-http", check_on_http
    for shape in inputs.SHAPES:
        yield f"check/{shape}", partial(check_result, shape)
    yield "check-client", partial(check_role, "check-client", "fixture-client")
    yield "check-proxy", partial(check_role, "check-proxy", "fixture-proxy")
    yield "test/rows", partial(test_rows, 0)
    yield "test/failing-rows", partial(test_rows, 1)
    yield "test/files", test_files
    for shape in inputs.SHAPES:
        yield f"test/{shape}", partial(test_result, shape)
    yield "test/snapshot", test_snapshot
    yield "init/tools", lambda workspace: measure_init(workspace, workspace.many_tools_server)
    yield "init/tree", lambda workspace: measure_init(workspace, workspace.write_large_result_server("tree"))
    yield (
        "record/calls",
        lambda workspace: measure_record(workspace, workspace.many_tools_server, "small", workspace.size.tools),
    )
    yield (
        "record/tree",
        lambda workspace: measure_record(workspace, workspace.write_large_result_server("tree"), "tree", 1),
    )
    yield (
        "parity/rows",
        lambda workspace: measure_parity(workspace, write_table(workspace.directory, workspace.size.results), FIXTURE),
    )
    yield (
        "parity/tree",
        lambda workspace: measure_parity(
            workspace, write_call_test(workspace, "tree"), workspace.write_large_result_server("tree")
        ),
    )
    yield "lock", measure_lock
    yield "drift/same", partial(measure_drift, False)
    yield "drift/changed", partial(measure_drift, True)
    yield "certify", measure_certify
    for report_format in ("terminal", *FORMATS, "github"):
        yield f"report/{report_format}", partial(measure_report, report_format)
    yield "pin", measure_pin
    yield "list", lambda workspace: workspace.measure_mcproof("list")
    yield "explain", lambda workspace: workspace.measure_mcproof("explain", "tools/unknown-name")
    yield (
        "bench/calls",
        lambda workspace: workspace.measure_mcproof(
            "bench", f"-n{workspace.size.results}", "--tool=small", "--", *workspace.many_tools_server
        ),
    )
    for shape in inputs.SHAPES:
        yield f"bench/{shape}", partial(bench_result, shape)
    yield "library/check", lambda workspace: measure_library(workspace, "check", *workspace.many_tools_server)
    yield (
        "library/test",
        lambda workspace: measure_library(
            workspace, "test", write_table(workspace.directory, workspace.size.results), *FIXTURE
        ),
    )
