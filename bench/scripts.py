"""The latency of `code` compared with `run`, and the time that it takes to stop a runaway script."""

import json
import statistics
import time
from pathlib import Path

from client import build_server_entry, run_bench, write_gateway_config
from common import FIXTURE, Measurements, capture_output, format_duration, print_table

ROUNDS = 3
LIMIT_MS = 1000
ECHO = "f.echo({ text: 'hi' })"
CALLS = {
    "`run`": ("run", {"tool": "f:echo", "parameters": {"text": "hi"}}),
    "`code`, one call": ("code", {"code": f"return await {ECHO}"}),
    "The same with an enum": ("code", {"code": f"enum E {{ A }}\nreturn await {ECHO}"}),
    "`code`, 1,000 calls in turn": ("code", {"code": f"for (let i = 0; i < 1000; i++) await {ECHO}"}),
    "`code`, 1,000 at once": ("code", {"code": f"await Promise.all(Array.from({{ length: 1000 }}, () => {ECHO}))"}),
}
RUNAWAYS = [
    "for (;;) {}",
    "new Array(2 ** 32 - 1).join('')",
    "for (const all = []; ; ) all.push(new Array(1e5).fill(1))",
    "await new Promise(() => {})",
]


def run(directory: Path) -> Measurements:
    gateway = write_gateway_config(directory, {"f": build_server_entry(FIXTURE)})
    medians = {}
    for name, (tool, arguments) in CALLS.items():
        flags = ["--duration=500ms", "--timeout=60s", "--tool", tool, "--arguments", json.dumps(arguments)]
        rounds = [run_bench(*flags, "--", *gateway, "serve", "--no-model")["latencyUs"]["p50"] for _ in range(ROUNDS)]
        medians[name] = statistics.median(rounds) / 1e6
    print_table(["Call", "p50"], [[name, format_duration(seconds)] for name, seconds in medians.items()])
    yield "code/latency", medians["`code`, one call"] * 1e3

    rows, slowest = [], 0.0
    for code in RUNAWAYS:
        started_at = time.perf_counter()
        outcome = capture_output([*gateway, "code", "--timeout", f"{LIMIT_MS}ms", "--eval", code], exit_codes=[1])
        seconds = time.perf_counter() - started_at
        rows.append([f"`{code}`", format_duration(seconds), outcome])
        slowest = max(slowest, seconds)
    print_table([f"Script, with a timeout of {LIMIT_MS} ms", "The whole command", "Outcome"], rows)
    yield "code/runaway", slowest - LIMIT_MS / 1e3
