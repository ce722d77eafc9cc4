"""Runs Claude Code and Codex against a mock model, without the gateway and through it, and compares the results.

Usage: compare.py MCPROOF [HOST...]

Each host opens a page with Playwright's server, makes three calls in parallel, and writes one file twice with the
filesystem server. The exit code is 1 if the model gets other results through the gateway, or other files are written.
It needs `npm ci --ignore-scripts` in this directory, and /usr/bin/chromium. Run it with no network but loopback.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mock_model import MockModel, ToolCall

PACKAGES = Path(__file__).resolve().parent / "node_modules"
HOST_TIMEOUT_SECONDS = 180
EXPOSURES = ["direct", "meta"]
# Playwright puts the time in file names, and Codex in each result.
TIMES = re.compile(r"\d{4}-\d\d-\d\dT[\d-]+Z|Wall time: [\d.]+ seconds")

Servers = dict[str, list[str]]
Launch = tuple[list[str], dict[str, str]]


def build_entries(servers: Servers) -> dict[str, Any]:
    return {name: {"command": command[0], "args": command[1:]} for name, command in servers.items()}


def prepare_claude_code(servers: Servers, model_url: str, home: Path) -> Launch:
    config = home / "mcp.json"
    config.write_text(json.dumps({"mcpServers": build_entries(servers)}))
    (program,) = PACKAGES.glob("@anthropic-ai/claude-code-linux-*/claude")
    command = [str(program), "-p", "Go", "--mcp-config", str(config), "--strict-mcp-config"]
    command += ["--permission-mode", "default", "--allowedTools", *(f"mcp__{name}" for name in servers)]
    return command, {
        "ANTHROPIC_BASE_URL": model_url,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "ENABLE_TOOL_SEARCH": "false",
    }


def prepare_codex(servers: Servers, model_url: str, home: Path) -> Launch:
    lines = [
        'model = "mock"',
        'model_provider = "mock"',
        "check_for_update_on_startup = false",
        "analytics.enabled = false",
        "features.plugins = false",
        "[model_providers.mock]",
        'name = "mock"',
        f'base_url = "{model_url}/v1"',
        'env_key = "MOCK_KEY"',
        'wire_api = "responses"',
    ]
    for name, command in servers.items():
        lines += [f"[mcp_servers.{name}]", f"command = {json.dumps(command[0])}", f"args = {json.dumps(command[1:])}"]
        lines += ["required = true", "supports_parallel_tool_calls = true", 'default_tools_approval_mode = "approve"']
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text("\n".join(lines))
    (program,) = PACKAGES.glob("@openai/codex-linux-*/vendor/*/bin/codex")
    return [str(program), "exec", "--skip-git-repo-check", "Go"], {"MOCK_KEY": "dummy"}


HOSTS: dict[str, Callable[[Servers, str, Path], Launch]] = {"claude-code": prepare_claude_code, "codex": prepare_codex}


def build_turns(page_url: str) -> list[list[ToolCall]]:
    return [
        [ToolCall("files", "write_file", {"path": "README.md", "content": "first"})],
        [ToolCall("browser", "browser_navigate", {"url": page_url})],
        [
            ToolCall("browser", "browser_wait_for", {"time": 1}),
            ToolCall("browser", "browser_snapshot", {}),
            ToolCall("browser", "browser_console_messages", {"level": "info"}),
        ],
        [ToolCall("files", "write_file", {"path": "README.md", "content": "second"})],
    ]


def address_to_gateway(call: ToolCall, exposure: str) -> ToolCall:
    if exposure == "meta":
        return ToolCall("gateway", "run", {"tool": f"{call.server}:{call.tool}", "parameters": call.arguments})
    return ToolCall("gateway", f"{call.server}__{call.tool}", call.arguments)


def run_host(host: str, exposure: str | None, mcproof: str, model: MockModel, root: Path) -> dict[str, Any]:
    """Returns the results that the model got, and the files that were written. No `exposure` means no gateway."""
    shutil.rmtree(root)
    home, project, configured, temporary = directories = [root / name for name in ["home", "project", "work", "tmp"]]
    for directory in directories:
        directory.mkdir(parents=True)

    browser_flags = ["--headless", "--no-sandbox", "--executable-path", "/usr/bin/chromium"]
    servers = {
        "browser": ["node", str(PACKAGES / ".bin/playwright-mcp"), *browser_flags],
        "files": ["node", str(PACKAGES / ".bin/mcp-server-filesystem"), str(configured)],
    }
    model.turns, model.results = build_turns(model.url), {}
    if exposure:
        config = home / "gateway.json"
        config.write_text(json.dumps({"mcpServers": build_entries(servers), "gateway": {"discoveryTimeoutMs": 25000}}))
        servers = {"gateway": [mcproof, "gateway", "serve", "--no-model", f"--config={config}", f"--expose={exposure}"]}
        model.turns = [[address_to_gateway(call, exposure) for call in turn] for turn in model.turns]

    command, variables = HOSTS[host](servers, model.url, home)
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(temporary), "LANG": "C.UTF-8"}
    finished = subprocess.run(
        command,
        cwd=project,
        env=environment | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=HOST_TIMEOUT_SECONDS,
        check=False,
    )
    if finished.returncode != 0 or model.get_next_calls():
        sys.exit(f"{host} did not finish its calls (exit code {finished.returncode}):\n{finished.stdout}{finished.stderr}")

    files = {str(path.relative_to(root)): path.read_text() for path in root.glob("*/README.md")}
    return {"results": json.loads(TIMES.sub("TIME", json.dumps(model.results))), "files": files}


def main() -> int:
    mcproof = str(Path(sys.argv[1]).resolve())
    model = MockModel()
    threading.Thread(target=model.serve_forever, daemon=True).start()
    failure_count = 0
    with tempfile.TemporaryDirectory() as directory:
        for host in sys.argv[2:] or HOSTS:
            expected = run_host(host, None, mcproof, model, Path(directory))
            has_seen_page = "Shelf B12" in json.dumps(expected["results"]["call_2_1"])
            if not has_seen_page or list(expected["files"].values()) != ["second"]:
                sys.exit(f"{host} failed without the gateway:\n{json.dumps(expected, indent=2)}")

            for exposure in EXPOSURES:
                observed = run_host(host, exposure, mcproof, model, Path(directory))
                print(f"{'passed' if observed == expected else 'FAILED'}: {host}, {exposure} exposure", flush=True)
                if observed != expected:
                    failure_count += 1
                    print(json.dumps({"expected": expected, "observed": observed}, indent=2))
    return 1 if failure_count else 0


if __name__ == "__main__":
    sys.exit(main())
