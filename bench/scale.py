"""Times every command, every gateway method and the library, at a small size, a medium one and ten times that."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from fnmatch import fnmatch
from pathlib import Path

import scale_gateway_commands
import scale_harness
import scale_methods
from common import BenchmarkError, Cost, Measurements, format_duration, print_table
from scale_workspace import SIZES, Workspace

GROUPS = {
    "Command": scale_harness.list_cases,
    "Gateway command": scale_gateway_commands.list_cases,
    "Gateway method": scale_methods.list_cases,
}

# A cost, or the reason why the case failed.
Outcome = Cost | str


def format_outcome(outcome: Outcome) -> str:
    if isinstance(outcome, str):
        return f"not measured: {outcome}"
    memory = f"{outcome.megabytes:.0f} MB" if outcome.megabytes else "too brief for memory"
    return f"{format_duration(outcome.wall)}, {format_duration(outcome.cpu)}, {memory}"


def compute_growth(outcomes: dict[str, Outcome]) -> float | None:
    medium, large = outcomes.get("medium"), outcomes.get("large")
    return large.cpu / medium.cpu if isinstance(medium, Cost) and isinstance(large, Cost) else None


def run(directory: Path, patterns: Sequence[str] = ("*",), sizes: Sequence[str] = tuple(SIZES)) -> Measurements:
    def is_selected(name: str) -> bool:
        return any(fnmatch(name, pattern) for pattern in patterns)

    groups = {title: [case for case in list_cases() if is_selected(case[0])] for title, list_cases in GROUPS.items()}
    selected = [case for group in groups.values() for case in group]
    if not selected:
        raise BenchmarkError(f"no case matches {' or '.join(patterns)}")
    outcomes_by_case: dict[str, dict[str, Outcome]] = {name: {} for name, _ in selected}
    for size in sizes:
        with ExitStack() as exit_stack:
            workspace = Workspace(SIZES[size], directory / size, exit_stack)
            workspace.directory.mkdir()
            for name, case in selected:
                try:
                    outcomes_by_case[name][size] = case(workspace)
                except Exception as error:  # Whatever stops one case, the others still run.
                    outcomes_by_case[name][size] = str(error) or type(error).__name__
                print(f"{size} {name}: {format_outcome(outcomes_by_case[name][size])}", file=sys.stderr)

    rows = [[name, *(f"{number:,}" for number in vars(SIZES[name]).values())] for name in sizes]
    print_table(["Size", "Tools, files or skills", "Servers", "Bytes in a result", "Results, rows or records"], rows)
    print("Each cell has the wall time, then the CPU time and the peak memory of the mcproof process alone.\n")
    for title, group in groups.items():
        rows = []
        for name, _ in group:
            factor = compute_growth(outcomes_by_case[name])
            rows.append(
                [f"`{name}`", *map(format_outcome, outcomes_by_case[name].values()), f"{factor:.1f}x" if factor else ""]
            )
        if rows:
            print_table([title, *(size.title() for size in sizes), "CPU, large to medium"], rows)

    if len(selected) == sum(1 for list_cases in GROUPS.values() for _ in list_cases()) and len(sizes) == len(SIZES):
        yield (
            "scale/failures",
            sum(isinstance(outcome, str) for case in outcomes_by_case.values() for outcome in case.values()),
        )
        yield "scale/growth", max(compute_growth(case) or 0 for case in outcomes_by_case.values())
