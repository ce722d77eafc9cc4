"""The benchmarks' clients of a gateway: `mcproof bench` for load, and a plain one for any single request."""

import http.client
import json
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from common import (
    LEGACY,
    MCPROOF,
    STATELESS,
    TIMEOUT_SECONDS,
    BenchmarkError,
    Command,
    capture_output,
    find_free_port,
    run_process,
    run_server,
)

IDENTITY = {"name": "bench", "version": "1"}
TASKS: dict[str, Any] = {"extensions": {"io.modelcontextprotocol/tasks": {}}}

Params = Mapping[str, Any]
# Sends a message with its HTTP headers, and returns the text of the response if it has an id.
Exchange = Callable[[Params, dict[str, str]], bytes]


def run_bench(*arguments: str) -> Any:
    """Runs `mcproof bench` with these arguments, and returns its JSON report."""
    return json.loads(capture_output([MCPROOF, "bench", "--json", "-", *arguments]))


def write_gateway_config(directory: Path, servers: Params, **settings: Any) -> list[str]:
    """Writes a configuration, and returns the start of a `gateway` command that uses it."""
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "servers.json").write_text(json.dumps({"gateway": settings, "mcpServers": servers}))
    return [MCPROOF, "gateway", "--config", str(directory / "servers.json"), "--state-dir", str(directory / "state")]


def build_server_entry(command: list[str]) -> Params:
    return {"command": command[0], "args": command[1:]}


class Client:
    """Sends one request at a time, in a legacy or a modern revision."""

    def __init__(self, pid: int, revision: str, exchange: Exchange) -> None:
        self.pid = pid
        self.revision = revision
        self.exchange = exchange
        if revision != STATELESS:
            self.call("initialize", {"protocolVersion": revision, "capabilities": {}, "clientInfo": IDENTITY})
            exchange({"jsonrpc": "2.0", "method": "notifications/initialized"}, {"MCP-Protocol-Version": revision})

    def send(
        self, method: str, params: Params, capabilities: Params | None = None, headers: Mapping[str, str] | None = None
    ) -> bytes:
        """Returns the response unparsed, so that a large one costs the client little."""
        headers = {"MCP-Protocol-Version": self.revision, **(headers or {})}
        if self.revision == STATELESS:
            meta = {"protocolVersion": STATELESS, "clientCapabilities": capabilities or {}, "clientInfo": IDENTITY}
            params = {**params, "_meta": {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}}
            name = params.get("name") or params.get("uri") or params.get("taskId")
            headers |= {"Mcp-Method": method} | ({"Mcp-Name": name} if name else {})
        response = self.exchange({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, headers)
        if b'"result":' not in response[:60] or b'"isError":true' in response[:100] + response[-300:]:
            raise BenchmarkError(f"{method}: {response[:300].decode(errors='replace') or 'no response'}")
        return response

    def call(self, method: str, params: Params, capabilities: Params | None = None) -> Any:
        return json.loads(self.send(method, params, capabilities))["result"]

    def wait_for_task(self, task: str) -> None:
        while (status := self.call("tasks/get", {"taskId": task}, TASKS)["status"]) == "working":
            time.sleep(0.005)
        if status != "completed":
            raise BenchmarkError(f"a task ended as {status}")


def is_response(text: bytes) -> bool:
    return text.startswith(b"{") and b'"method":' not in text[:40]


@contextmanager
def connect_stdio(command: Command, revision: str = LEGACY) -> Iterator[Client]:
    with run_process(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=1 << 20) as process:
        assert process.stdin and process.stdout
        requests, responses = process.stdin, process.stdout

        def exchange(message: Params, _: dict[str, str]) -> bytes:
            requests.write(json.dumps(message).encode() + b"\n")
            requests.flush()
            return next(filter(is_response, responses), b"") if "id" in message else b""

        # A read of a pipe has no timeout, so a process that hangs is terminated.
        watchdog = threading.Timer(5 * TIMEOUT_SECONDS, process.terminate)
        watchdog.start()
        try:
            yield Client(process.pid, revision, exchange)
        finally:
            watchdog.cancel()


@contextmanager
def serve_http(command: Command) -> Iterator[tuple[int, int]]:
    """Runs `gateway serve` on HTTP, and yields its process id and its port."""
    port = find_free_port()
    with run_server([*command, "--http", f"127.0.0.1:{port}"], port) as process:
        yield process.pid, port


@contextmanager
def connect_http(command: Command, revision: str = LEGACY) -> Iterator[Client]:
    with serve_http(command) as (pid, port):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_SECONDS)
        default_headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}

        def exchange(message: Params, headers: dict[str, str]) -> bytes:
            connection.request("POST", "/mcp", json.dumps(message).encode(), default_headers | headers)
            response = connection.getresponse()
            if session := response.getheader("Mcp-Session-Id"):
                default_headers["Mcp-Session-Id"] = session
            lines = (line.removeprefix(b"data:").lstrip() for line in response.read().split(b"\n"))
            return next(filter(is_response, lines), b"")

        with closing(connection):
            yield Client(pid, revision, exchange)
