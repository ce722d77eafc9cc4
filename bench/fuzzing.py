"""`mcproof fuzz` beside mcp-fuzzer, for the same time on the same fixture. The fixture's log counts for both."""

import itertools
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from common import (
    FIXTURE,
    MCPROOF,
    PEERS,
    ROOT,
    BenchmarkError,
    Command,
    Measurements,
    print_table,
    run_setup_command,
)

PEER_VERSION = "0.7.0"
FAULTY_SECONDS, CORRECT_SECONDS = 30, 10
CALL_TIMEOUT_SECONDS = 1
# The peer calls one tool after another, so a much larger number would keep it from the last tools.
PEER_RUNS_PER_PHASE = 50

# Returns a fuzzer's command, given the server's script, a seed and the number of seconds.
CommandBuilder = Callable[[Path, int, int], Command]


@dataclass
class Score:
    """What the fixture logged during one fuzzer's run. A case is a distinct pair of a tool and its arguments."""

    defects: set[str]
    calls_per_second: float
    cases_per_second: float


def install_peer() -> str:
    directory = PEERS / "mcp-fuzzer"
    if not os.environ.get("MCP_FUZZER") and not (directory / "bin/mcp-fuzzer").exists():
        run_setup_command([sys.executable, "-m", "venv", directory])
        run_setup_command([directory / "bin/pip", "install", "-q", f"mcp-fuzzer=={PEER_VERSION}"])
    return os.environ.get("MCP_FUZZER") or str(directory / "bin/mcp-fuzzer")


def build_own_command(server: Path, seed: int, seconds: int) -> Command:
    limits = [f"--time={seconds}s", f"--timeout={CALL_TIMEOUT_SECONDS}s"]
    return [MCPROOF, "fuzz", f"--seed={seed}", *limits, "--", server]


def build_peer_command(server: Path, seed: int, _seconds: int) -> Command:
    mode = ["--mode=tools", "--phase=both", f"--runs={PEER_RUNS_PER_PHASE}", f"--seed={seed}"]
    limits = [f"--timeout={CALL_TIMEOUT_SECONDS}", f"--tool-timeout={CALL_TIMEOUT_SECONDS}"]
    return [install_peer(), *mode, *limits, "--protocol=stdio", f"--endpoint={server}"]


def run_isolated(command: Command, directory: Path, timeout: float) -> None:
    """Runs a fuzzer with an empty home and no network but loopback. Its servers end with it."""
    environment = {"HOME": str(directory), "PATH": os.defpath}
    with (directory / "output.txt").open("ab") as output:
        try:
            isolated_command = [ROOT / ".ci/loopback-only", *command]
            subprocess.run(
                isolated_command,
                cwd=directory,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=timeout,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return


def measure_fuzzer(directory: Path, build_command: CommandBuilder, fixture_flag: str, seconds: int) -> Score:
    """Stops the fuzzer after `seconds`. If it ends earlier, it runs again with the next seed."""
    directory.mkdir()
    log = directory / "server.log"
    log.touch()
    server = directory / "server"
    server.write_text(f"#!/bin/sh\nexec {shlex.join([*FIXTURE, fixture_flag])} 2>>{shlex.quote(str(log))}\n")
    server.chmod(0o755)

    deadline = time.monotonic() + seconds
    for seed in itertools.count(1):
        remaining_seconds = deadline - time.monotonic()
        if remaining_seconds <= 0:
            break
        run_isolated(build_command(server, seed, seconds), directory, remaining_seconds)

    lines = log.read_text().splitlines()
    calls = [line for line in lines if line.startswith("call ")]
    if not calls:
        raise BenchmarkError(f"{directory.name} called no tool: {(directory / 'output.txt').read_text()[-300:]}")
    defects = {line.removeprefix("defect ") for line in lines if line.startswith("defect ")}
    return Score(defects, len(calls) / seconds, len(set(calls)) / seconds)


def run(directory: Path) -> Measurements:
    install_peer()
    fuzzers = {"mcproof": build_own_command, f"mcp-fuzzer {PEER_VERSION}": build_peer_command}
    rows, scores = [], []
    for index, (name, build_command) in enumerate(fuzzers.items()):
        faulty_flag = "--fault=has-every-shop-defect"
        faulty = measure_fuzzer(directory / f"faulty-{index}", build_command, faulty_flag, FAULTY_SECONDS)
        correct = measure_fuzzer(directory / f"correct-{index}", build_command, "--with=shop", CORRECT_SECONDS)
        rates = [faulty.calls_per_second, faulty.cases_per_second, correct.cases_per_second]
        rows.append([name, str(len(faulty.defects)), *(f"{rate:,.0f}" for rate in rates)])
        scores.append(faulty)
    print_table(["Fuzzer", "Defects triggered", "Calls a second", "Cases a second", "The same, with no defects"], rows)

    own, peer = scores
    print(f"Only mcproof: {', '.join(sorted(own.defects - peer.defects)) or 'none'}.")
    print(f"Only mcp-fuzzer: {', '.join(sorted(peer.defects - own.defects)) or 'none'}.\n")
    yield "fuzz/defects", len(own.defects) / max(len(peer.defects), 1)
    yield "fuzz/rate", own.cases_per_second / peer.cases_per_second
