"""The cases of `scale` for the gateway's commands."""

import json
import shutil
from functools import partial

import inputs
import registry
from client import build_server_entry, run_bench
from common import Cost, measure_command
from scale_workspace import SIMPLE_TOOLS, Cases, Workspace

FIND = ("find", "--no-model", "search the invoices of a customer")


def measure_with_many_servers(arguments: tuple[str, ...], workspace: Workspace) -> Cost:
    return measure_command(
        [*workspace.configure_gateway("commands", workspace.server_entries), *arguments], workspace.directory
    )


def import_servers(workspace: Workspace) -> Cost:
    host = workspace.write("host.json", json.dumps({"mcpServers": workspace.server_entries}, indent=2))
    return measure_command([*workspace.configure_gateway("import", {}), "import", host], workspace.directory)


def measure_find(is_cached: bool, workspace: Workspace) -> Cost:
    state = workspace.directory / "gateways/commands/state"
    if not is_cached:
        shutil.rmtree(state, ignore_errors=True)
    elif not state.exists():
        measure_with_many_servers(FIND, workspace)
    return measure_with_many_servers(FIND, workspace)


def run_result(shape: str, workspace: Workspace) -> Cost:
    return measure_command(
        [
            *workspace.configure_gateway(shape, {"s": build_server_entry(workspace.write_large_result_server(shape))}),
            "run",
            "--json",
            f"s:{shape}",
        ],
        workspace.directory,
    )


def verify_audit(workspace: Workspace) -> Cost:
    gateway = workspace.configure_gateway(
        "audit", {"s": build_server_entry(inputs.write_server(workspace.directory / "plain", SIMPLE_TOOLS))}, audit=True
    )
    run_bench(
        f"-n{workspace.size.results}", "-c8", "--tool=small", "--", *gateway, "serve", "--expose=direct", "--no-model"
    )
    return measure_command([*gateway, "audit", "verify"], workspace.directory)


def measure_registry(arguments: tuple[str, ...], workspace: Workspace) -> Cost:
    command = ["gateway", "registry", "--state-dir", "registry-state"]
    if arguments == ("sync",) or not (workspace.directory / "registry-state/registry/snapshot").exists():
        with registry.serve_mock_registry(workspace.size.results, versions_each=10) as url:
            cost = workspace.measure_mcproof(*command, "sync", "--url", url)
        if arguments == ("sync",):
            return cost
    return workspace.measure_mcproof(*command, *arguments)


def list_cases() -> Cases:
    yield "gateway/add", partial(measure_with_many_servers, ("add", "another", "--", "another-server"))
    yield "gateway/remove", partial(measure_with_many_servers, ("remove", "s1"))
    yield "gateway/list", partial(measure_with_many_servers, ("list",))
    yield "gateway/import", import_servers
    yield "gateway/find", partial(measure_find, False)
    yield "gateway/find-again", partial(measure_find, True)
    yield "gateway/run", partial(measure_with_many_servers, ("run", "s1:small"))
    for shape in inputs.SHAPES:
        yield f"gateway/run-{shape}", partial(run_result, shape)
    yield "gateway/code", partial(measure_with_many_servers, ("code", "--eval", "return await s1.small({})"))
    yield "gateway/audit", verify_audit
    show = ("show", registry.build_row(0, 10)["server"]["name"])
    for arguments in [("sync",), ("search", "weather calendar"), show, ("clear",)]:
        yield f"gateway/registry-{arguments[0]}", partial(measure_registry, arguments)
