"""Shared helpers: the programs under test, process measurement, and Markdown tables. Linux only."""

import os
import select
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PEERS = ROOT / "target/peers"
MCPROOF = os.path.abspath(os.environ.get("MCPROOF") or ROOT / "target/release/mcproof")
FIXTURE = [MCPROOF, "fixture"]
LEGACY, STATELESS = "2025-11-25", "2026-07-28"
TIMEOUT_SECONDS = 120
POLL_SECONDS = 0.002
LIMIT_MESSAGES = (b"the limits of mcproof", b"exceeded a size limit", b"that a run keeps")

Command = Sequence[str | Path]
# A benchmark prints its tables, and yields a measurement for each of its targets.
Measurements = Iterator[tuple[str, float]]


class BenchmarkError(Exception):
    """Something that a measurement needs is missing or has failed."""


@dataclass
class Cost:
    """The resources that one process used, excluding its children. Times are in seconds."""

    wall: float
    cpu: float
    megabytes: float


def compute_median_cost(costs: Sequence[Cost]) -> Cost:
    return Cost(*(statistics.median(getattr(cost, part) for cost in costs) for part in ("wall", "cpu", "megabytes")))


def run_setup_command(command: Command) -> None:
    """Builds or installs something, with its output on stderr."""
    subprocess.run(command, cwd=ROOT, stdout=sys.stderr, check=True)


@cache
def build_binaries() -> None:
    if not os.environ.get("MCPROOF"):
        run_setup_command(["cargo", "build", "--release", "--locked", "--workspace", "--bins", "--examples"])


def find_example(name: str) -> str:
    path = Path(MCPROOF).with_name("examples") / name
    if not path.exists():
        raise BenchmarkError(f"examples/{name} is not beside the binary; build with `--workspace --examples`")
    return str(path)


def read_cpu_seconds(pid: int) -> float:
    # The clock that clock_getcpuclockid(3) names. /proc counts only in hundredths of a second.
    return time.clock_gettime(~pid << 3 | 2)


def read_memory_megabytes(pid: int, field: str = "VmHWM") -> float:
    """Returns the peak memory of a process, or with `VmRSS` its current memory. It is 0 once the process has ended."""
    _, found, rest = Path(f"/proc/{pid}/status").read_text().partition(f"\n{field}:")
    return int(rest.split()[0]) * 1024 / 1e6 if found else 0


def stop_process(process: subprocess.Popen[Any]) -> None:
    """Sends SIGTERM before SIGKILL, so that mcproof can stop the servers that it started."""
    process.terminate()
    try:
        process.wait(15)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


@contextmanager
def run_process(command: Command, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    null_streams: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(command, **null_streams | options) as process:
        try:
            yield process
        finally:
            stop_process(process)


def require_complete_run(output_text: bytes) -> None:
    """Rejects a run that reached a limit: it skipped part of its input, so its time is too low."""
    for message in LIMIT_MESSAGES:
        if message in output_text:
            line = next(line for line in output_text.splitlines() if message in line)
            raise BenchmarkError(line.decode(errors="replace").strip()[:300])


def measure_command(command: Command, directory: Path, exit_codes: Sequence[int] = (0,)) -> Cost:
    """Runs a command, which must end with one of `exit_codes`. Memory is polled, so the last 2 ms can be missed."""
    started_at = time.perf_counter()
    peak = 0.0
    with tempfile.TemporaryFile() as log, run_process(command, cwd=directory, stdout=log, stderr=log) as process:
        # Unlike a wait, this leaves the finished process to be read.
        with open(os.pidfd_open(process.pid)) as exit_notifier:
            while not select.select([exit_notifier], [], [], POLL_SECONDS)[0]:
                peak = max(peak, read_memory_megabytes(process.pid))
                if time.perf_counter() - started_at > TIMEOUT_SECONDS:
                    usage = f"{read_cpu_seconds(process.pid):.0f} s of CPU and {peak:.0f} MB"
                    raise BenchmarkError(f"stopped after {TIMEOUT_SECONDS} s, at {usage}")
        cost = Cost(time.perf_counter() - started_at, read_cpu_seconds(process.pid), peak)
        log.seek(0)
        output_text = log.read()
        require_complete_run(output_text)
        if process.wait() not in exit_codes:
            raise BenchmarkError(
                f"exit {process.returncode}: {' '.join(output_text[-300:].decode(errors='replace').split())}"
            )
    return cost


def measure_median(rounds: int, command: Command, directory: Path, exit_codes: Sequence[int] = (0,)) -> Cost:
    return compute_median_cost([measure_command(command, directory, exit_codes) for _ in range(rounds)])


def capture_output(command: Command, exit_codes: Sequence[int] = (0,)) -> str:
    completed = subprocess.run(command, capture_output=True, text=True, check=False)
    if completed.returncode not in exit_codes:
        raise BenchmarkError(
            f"{Path(command[0]).name} ended with {completed.returncode}: {(completed.stdout + completed.stderr)[-300:]}"
        )
    return completed.stdout


def find_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def run_server(command: Command, port: int, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Starts a server, and yields it once it accepts connections."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    with run_process(command, **options) as process:
        while True:
            with socket.socket() as attempt:
                if attempt.connect_ex(("127.0.0.1", port)) == 0:
                    break
            if process.poll() is not None or time.monotonic() > deadline:
                raise BenchmarkError(f"{Path(command[0]).name} did not listen")
            time.sleep(POLL_SECONDS)
        yield process


def format_duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f} us"


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(" ".join(cell.replace("|", r"\|").split()) for cell in row), "|")
    print(flush=True)
