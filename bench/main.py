"""Runs the benchmarks and prints their tables as Markdown, then every target with its measurement. Linux only.

It builds with cargo, unless MCPROOF names a binary, whose examples are then in `examples/` beside it.
The peers are installed under target/peers on first use. The exit code is 1 unless each target of the
chosen benchmarks is met.

  MCPROOF_REFERENCE_DATA   the queries of `search`; see docs/performance.md
  MCPROOF_MODEL_DIR        a model for `search`, and for `find` in `scale`, which otherwise ranks by words
  MCP_COMPRESSOR           that peer's program, in place of an installed one
  MCP_FUZZER               mcp-fuzzer's program, in place of an installed one
  MCP_PROXY                the mcp-proxy crate's program, in place of an installed one
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import check
import drift
import files
import fuzzing
import gateway
import hosts
import registry
import scale
import scripts
import search
import soak
import tables
import targets
import tasks
from common import Measurements, build_binaries
from scale_workspace import SIZES

Benchmark = Callable[[Path], Measurements]
BENCHMARKS: dict[str, Benchmark] = {
    "check": check.run_check,
    "runner": check.compare_with_runner,
    "stdio": gateway.run_stdio,
    "http": gateway.run_http,
    "start": gateway.run_startup,
    "search": search.run,
    "tables": tables.run,
    "drift": drift.run,
    "hosts": hosts.run,
    "fuzz": fuzzing.run,
    "code": scripts.run,
    "tasks": tasks.run,
    "registry": registry.run,
    "files": files.run,
    "scale": scale.run,
    "soak": soak.run,
}
EXTRAS = ["soak"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("bench/run", description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    known = f"{', '.join(BENCHMARKS)}\nor `all` [default: all but {', '.join(EXTRAS)}]"
    parser.add_argument("names", nargs="*", metavar="NAME", help=known)
    parser.add_argument("--case", action="append", metavar="GLOB", help="only these cases of `scale` (repeatable)")
    parser.add_argument("--size", action="append", choices=SIZES, help="only these sizes of `scale` (repeatable)")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="make the inputs in this new directory, and leave them"
    )
    options = parser.parse_args()
    if unknown := set(options.names) - {"all", *BENCHMARKS}:
        parser.error(f"no benchmark is called {min(unknown)}; there are {', '.join(BENCHMARKS)}")
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists; name a new directory")
    if "all" in options.names:
        options.names = list(BENCHMARKS)
    options.names = options.names or [name for name in BENCHMARKS if name not in EXTRAS]
    return options


def main() -> int:
    options = parse_arguments()
    selected = {name: BENCHMARKS[name] for name in options.names}
    if "scale" in selected:
        selected["scale"] = partial(scale.run, patterns=options.case or ["*"], sizes=options.size or list(SIZES))
    build_binaries()
    measurements: dict[str, float] = {}
    has_failed = False
    with tempfile.TemporaryDirectory() as temporary:
        root = (options.keep or Path(temporary)).resolve()
        os.environ["MCPROOF_STATE_DIR"] = str(root / "state")
        for name, benchmark in selected.items():
            print(f"## `bench/run {name}`\n", flush=True)
            (root / name).mkdir(parents=True)
            started_at = time.perf_counter()
            try:
                for key, measurement in benchmark(root / name):
                    measurements[key] = measurement
            except Exception as error:  # Whatever stops one benchmark, the others still run.
                has_failed = True
                print(f"This did not run to its end. {type(error).__name__}: {' '.join(str(error).split())}\n")
            print(f"{name} took {time.perf_counter() - started_at:.0f} s", file=sys.stderr)
    print("## Targets\n")
    # A partial run of `scale` cannot be compared with the targets of a full run.
    evaluated = [name for name in selected if name != "scale" or not (options.case or options.size)]
    return int(not targets.print_results(measurements, evaluated) or has_failed)


if __name__ == "__main__":
    sys.exit(main())
