"""Scores MCP Inspector's lint and mcp-interviewer on saved observations of real hosts, and prints a Markdown table.

Usage: score_linters.py OBSERVATIONS_DIRECTORY MCPROOF INSPECTOR

Run it through `score-linters`, which installs both. Neither names a host, so each finding counts for every host. A tool
that a linter refuses to list, or crashes on, counts as an error for that tool alone.
"""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

from mcp.types import Tool
from mcp_interviewer.constraints import ALL_CONSTRAINT_CLASSES  # type: ignore[import-not-found]

INSPECTOR_TIMEOUT_SECONDS = 120

Case = dict[str, Any]


class Severity(IntEnum):
    NONE = 0
    WARNING = 1
    ERROR = 2


@dataclass
class HostObservations:
    label: str
    dropped_cases: list[Case]
    kept_cases: list[Case]


def read_observations(path: Path) -> HostObservations:
    saved = json.loads(path.read_text(encoding="utf-8"))
    tools = [tool for group in saved["groups"] for tool in group["tools"]]
    return HostObservations(
        label=f"{saved['host']} {saved['version']}",
        dropped_cases=[tool["case"] for tool in tools if tool["shown_name"] is None],
        kept_cases=[tool["case"] for tool in tools if tool["shown_name"] is not None],
    )


def list_with_inspector(cases: list[Case], mcproof: str, inspector: str) -> dict[str, Any] | None:
    """Returns the JSON output of `--strict` on a server of `cases`, or `None` if the Inspector lists nothing."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "cases.json"
        path.write_text(json.dumps(cases), encoding="utf-8")
        command = [inspector, "--cli", mcproof, "fixture-corpus", "serve", str(path)]
        command += ["--method", "tools/list", "--strict", "--format", "json"]
        finished = subprocess.run(command, capture_output=True, timeout=INSPECTOR_TIMEOUT_SECONDS, check=False)

    output: dict[str, Any] = json.loads(finished.stdout or "{}")
    return output if "result" in output else None


def lint_with_inspector(cases: list[Case], mcproof: str, inspector: str) -> dict[str, Severity]:
    output = list_with_inspector(cases, mcproof, inspector)
    if output is None:
        if len(cases) == 1:
            return {cases[0]["id"]: Severity.ERROR}
        middle = len(cases) // 2
        return lint_with_inspector(cases[:middle], mcproof, inspector) | lint_with_inspector(cases[middle:], mcproof, inspector)

    severities_by_name: dict[str, Severity] = {}
    for entry in output.get("schemaFindings", []):
        severities = [Severity[finding["severity"].upper()] for finding in entry["findings"]]
        severities_by_name[entry["toolName"]] = max(*severities, severities_by_name.get(entry["toolName"], Severity.NONE))

    listed_labels = json.dumps([[tool["name"], tool.get("description")] for tool in output["result"]["tools"]])
    return {
        case["id"]: severities_by_name.get(case["tool"]["name"], Severity.NONE) if case["id"] in listed_labels else Severity.ERROR
        for case in cases
    }


def lint_with_interviewer(case: Case) -> Severity:
    """Calls the interviewer's constraints directly, because its report does not say which tool violates one."""
    constraints = [constraint() for constraint in ALL_CONSTRAINT_CLASSES if hasattr(constraint, "test_tool")]
    try:
        tool = Tool.model_validate(case["tool"])
        violations = [violation for constraint in constraints for violation in constraint.test_tool(tool)]
    except Exception:
        return Severity.ERROR

    severities = [Severity.ERROR if violation.severity.name == "CRITICAL" else Severity.WARNING for violation in violations]
    return max(severities, default=Severity.NONE)


def format_ratio(cases: list[Case], severities: dict[str, Severity], threshold: Severity) -> str:
    count = sum(severities[case["id"]] >= threshold for case in cases)
    return f"{count} of {len(cases)} ({count / len(cases):.1%})" if cases else "0 of 0"


def main() -> None:
    directory, mcproof, inspector = sys.argv[1:]
    hosts = [read_observations(path) for path in sorted(Path(directory).glob("*.json"))]
    if not hosts:
        sys.exit(f"{directory} has no observations; write them with `mcproof host-accuracy HOST --save DIR`")
    if list_with_inspector([], mcproof, inspector) is None:
        sys.exit(f"{inspector} cannot list the tools of an empty server")

    cases = {case["id"]: case for host in hosts for case in host.dropped_cases + host.kept_cases}
    linters = {
        "MCP Inspector": lint_with_inspector(list(cases.values()), mcproof, inspector),
        "mcp-interviewer": {case_id: lint_with_interviewer(case) for case_id, case in cases.items()},
    }

    print("| Host | Linter | Dropped: error | Kept: error | Dropped: error or warning | Kept: error or warning |")
    print("|---|---|---|---|---|---|")
    for host in hosts:
        for name, severities in linters.items():
            ratios = [
                format_ratio(host_cases, severities, threshold)
                for threshold in (Severity.ERROR, Severity.WARNING)
                for host_cases in (host.dropped_cases, host.kept_cases)
            ]
            print(f"| {host.label} | {name} | {' | '.join(ratios)} |")


if __name__ == "__main__":
    main()
