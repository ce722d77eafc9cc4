"""The cases of `scale` for the methods of `gateway serve`. Each returns the cost of one request, or of one whole list."""

import os
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import inputs
from client import TASKS, Client, Params, build_server_entry, connect_http, connect_stdio, serve_http
from common import LEGACY, STATELESS, BenchmarkError, Cost, read_cpu_seconds, read_memory_megabytes
from scale_workspace import TOOLS_PER_SERVER, Cases, Workspace

SECONDS_PER_CASE = 0.1
QUERIES = random.Random(0)


@dataclass(frozen=True)
class Topology:
    """How a gateway is started and reached."""

    expose: str
    transport: str
    revision: str
    # One stdio server of the `legacy` or `modern` era, a `remote` one on HTTP, or `many` stdio servers.
    downstream: str

    def __str__(self) -> str:
        return f"{self.expose}-{self.transport}-{self.revision[:4]}-to-{self.downstream}"


TOPOLOGIES = [
    Topology("direct", "stdio", LEGACY, "legacy"),
    Topology("direct", "stdio", STATELESS, "legacy"),
    Topology("direct", "http", LEGACY, "modern"),
    Topology("direct", "http", STATELESS, "modern"),
    Topology("direct", "http", STATELESS, "remote"),
    Topology("direct", "http", STATELESS, "many"),
    Topology("meta", "stdio", LEGACY, "modern"),
    Topology("meta", "stdio", STATELESS, "modern"),
    Topology("meta", "http", LEGACY, "legacy"),
    Topology("meta", "http", STATELESS, "legacy"),
    Topology("meta", "stdio", LEGACY, "many"),
]


class Session:
    """A running gateway, and the requests that the cases make of it. They go to its last server."""

    def __init__(self, workspace: Workspace, topology: Topology) -> None:
        self.workspace = workspace
        self.topology = topology
        self.task = ""
        has_many_servers = topology.downstream == "many"
        self.seed = workspace.size.servers - 1 if has_many_servers else 0
        self.item_count = TOOLS_PER_SERVER * workspace.size.servers if has_many_servers else workspace.size.tools
        self.last_item_name = f"item{(TOOLS_PER_SERVER if has_many_servers else workspace.size.tools) - 1}"
        self.server = f"s{self.seed}"
        self.prefix = f"{self.server}__" if has_many_servers else ""
        model = [] if os.environ.get("MCPROOF_MODEL_DIR") else ["--no-model"]
        command = [
            *workspace.configure_gateway(str(topology), self.build_servers()),
            "serve",
            "--expose",
            topology.expose,
            *model,
        ]
        if "skills/list" in dict(list_requests(topology)):
            self.write_skills()
        self.started_at = time.perf_counter()
        connect = connect_http if topology.transport == "http" else connect_stdio
        self.client: Client = workspace.exit_stack.enter_context(connect(command, topology.revision))

    def build_servers(self) -> Params:
        if self.topology.downstream == "many":
            return self.workspace.server_entries
        if self.topology.downstream != "remote":
            return {"s0": build_server_entry([*self.workspace.combined_server, self.topology.downstream])}
        inner = self.workspace.configure_gateway("remote", {"s0": build_server_entry(self.workspace.combined_server)})
        _, port = self.workspace.exit_stack.enter_context(
            serve_http([*inner, "serve", "--expose=direct", "--no-model"])
        )
        return {"s0": {"url": f"http://127.0.0.1:{port}/mcp", "transport": "streamableHttp"}}

    def write_skills(self) -> None:
        rng = random.Random(0)
        for number in range(self.workspace.size.tools):
            text = f"---\nname: skill-{number}\ndescription: {inputs.generate_words(rng, 8, 30)}\n---\n{inputs.generate_text(rng, 20)}"
            self.workspace.write(f"gateways/{self.topology}/state/skills/skill-{number}/SKILL.md", text)

    def read_all_pages(self, method: str, minimum_count: int | None = None) -> None:
        """Reads every page. Fails if the list has fewer than `minimum_count` items."""
        params, count = dict[str, str](), 0
        while True:
            page = self.client.call(method, params)
            count += sum(len(value) for value in page.values() if isinstance(value, list))
            if "nextCursor" not in page:
                break
            params = {"cursor": page["nextCursor"]}
        if count < (self.item_count if minimum_count is None else minimum_count):
            raise BenchmarkError(f"{method} gave only {count} items")

    def call_meta_tool(self, tool: str, /, **arguments: object) -> bytes:
        return self.client.send("tools/call", {"name": tool, "arguments": arguments})

    def call_tool(self, tool: str, **arguments: str) -> bytes:
        if self.topology.expose == "meta":
            return self.call_meta_tool("run", tool=f"{self.server}:{tool}", parameters=arguments)
        headers = {"Mcp-Param-Region": arguments["region"]} if "region" in arguments else {}
        return self.client.send("tools/call", {"name": self.prefix + tool, "arguments": arguments}, headers=headers)

    def run_task(self, tool: str) -> None:
        call = {"name": "run", "arguments": {"tool": f"{self.server}:{tool}"}}
        self.task = self.client.call("tools/call", call, TASKS)["taskId"]
        self.client.wait_for_task(self.task)

    def send_task_request(self, method: str, **params: object) -> None:
        if not self.task:
            self.run_task("tree")
        self.client.send(method, {"taskId": self.task, **params}, TASKS)


Request = Callable[[Session], object]


def list_requests(topology: Topology) -> Iterator[tuple[str, Request]]:
    is_meta, has_many_servers = topology.expose == "meta", topology.downstream == "many"
    yield "tools/list", lambda session: session.read_all_pages("tools/list", 3 if is_meta else None)
    verb = "run" if is_meta else "tools/call"
    yield verb, lambda session: session.call_tool("small", text="hello")
    if not is_meta:
        yield f"{verb}-header", lambda session: session.call_tool("routed", region="west", text="hello")
    if not has_many_servers:
        for shape in inputs.SHAPES:
            yield f"{verb}-{shape}", partial(Session.call_tool, tool=shape)
        yield (
            f"{verb}-long-argument",
            lambda session: session.call_tool(
                "small", text=inputs.generate_long_text(session.workspace.size.result_bytes)
            ),
        )
    if is_meta:
        yield "find", lambda session: session.call_meta_tool("find", description=inputs.generate_words(QUERIES, 3, 8))
        yield "find-all", lambda session: session.call_meta_tool("find", limit=1000, signatures=True)
        yield "run-dry", lambda session: session.call_meta_tool("run", tool=f"{session.server}:small", dry_run=True)
        yield "code", lambda session: session.call_meta_tool("code", code=f"return await {session.server}.small({{}})")
    if is_meta and not has_many_servers:
        yield (
            "code-text",
            lambda session: session.call_meta_tool("code", code="return (await s0.text({})).content[0].text.length"),
        )
    if has_many_servers or not is_meta and topology.downstream != "remote":
        yield "resources/list", lambda session: session.read_all_pages("resources/list")
        yield "resources/templates/list", lambda session: session.read_all_pages("resources/templates/list", 1)
        yield (
            "resources/read",
            lambda session: session.client.send(
                "resources/read", {"uri": f"data://{session.seed}/{session.last_item_name}"}
            ),
        )
        yield "prompts/list", lambda session: session.read_all_pages("prompts/list")
        yield (
            "prompts/get",
            lambda session: session.client.send("prompts/get", {"name": session.prefix + session.last_item_name}),
        )
        yield "completion/complete", request_completion
    if is_meta and topology.revision == STATELESS:
        skill = {"uri": "skill://local/skill-3/SKILL.md"}
        yield "skills/list", lambda session: session.read_all_pages("skills/list")
        yield "skills/get", lambda session: session.client.send("skills/get", skill)
        yield "skills/read", lambda session: session.client.send("resources/read", skill)
        yield "tasks/run", lambda session: session.run_task("small")
        yield "tasks/run-tree", lambda session: session.run_task("tree")
        yield "tasks/get-tree", lambda session: session.send_task_request("tasks/get")
        yield "tasks/update", lambda session: session.send_task_request("tasks/update", inputResponses={})
        yield "tasks/cancel", lambda session: session.send_task_request("tasks/cancel")


def request_completion(session: Session) -> None:
    prompt = {"type": "ref/prompt", "name": session.prefix + session.last_item_name}
    session.client.send("completion/complete", {"ref": prompt, "argument": {"name": "topic", "value": "i"}})


class Sessions:
    """Keeps one gateway running for as long as the cases in a row share it."""

    def __init__(self) -> None:
        self.current: Session | None = None

    def start_session(self, topology: Topology, workspace: Workspace) -> Session:
        self.current = None
        workspace.exit_stack.close()
        self.current = Session(workspace, topology)
        return self.current

    def measure_startup(self, topology: Topology, workspace: Workspace) -> Cost:
        """Measures from the start of the process until it has listed, or searched, the tools of every server."""
        session = self.start_session(topology, workspace)
        dict(list_requests(topology))["find" if topology.expose == "meta" else "tools/list"](session)
        return Cost(
            time.perf_counter() - session.started_at,
            read_cpu_seconds(session.client.pid),
            read_memory_megabytes(session.client.pid),
        )

    def measure_request(self, topology: Topology, request: Request, workspace: Workspace) -> Cost:
        """Returns the mean cost of `request`, after one untimed warm-up request."""
        session = self.current
        if not session or session.workspace is not workspace or session.topology != topology:
            session = self.start_session(topology, workspace)
        pid, count = session.client.pid, 0
        # This resets the peak to the present size.
        Path(f"/proc/{pid}/clear_refs").write_text("5")
        request(session)
        started_at, cpu = time.perf_counter(), read_cpu_seconds(pid)
        while (wall := time.perf_counter() - started_at) < SECONDS_PER_CASE or count < 2:
            request(session)
            count += 1
        return Cost(wall / count, (read_cpu_seconds(pid) - cpu) / count, read_memory_megabytes(pid))


def list_cases() -> Cases:
    sessions = Sessions()
    for topology in TOPOLOGIES:
        yield f"{topology}/start", partial(sessions.measure_startup, topology)
        for name, request in list_requests(topology):
            yield f"{topology}/{name}", partial(sessions.measure_request, topology, request)
