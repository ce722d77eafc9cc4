#!/usr/bin/env python3
"""Runs the examples in the docs: each page that has a `console` block, from top to bottom, in an empty directory.

Usage: .ci/docs.py [PAGE...]. MCPROOF names the binary. CONTRIBUTING.md says how to write such a page.
"""

import contextlib
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BLOCK = re.compile(r"^```([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGE_TIMEOUT_SECONDS = 600
# The files that configure a mirror for npm and pip. Nothing else is copied from the home directory.
MIRROR_SETTINGS = (".npmrc", ".pip/pip.conf", ".config/pip/pip.conf")


@dataclass
class Step:
    command: str
    expected_lines: list[str] = field(default_factory=list)
    exit_code: int = 0


def parse_steps(page: str) -> list[Step]:
    steps: list[Step] = []
    for info, body in BLOCK.findall(page):
        if name := re.search(r"\bfile=(\S+)", info):
            path = Path(name[1])
            steps.append(Step(f"mkdir -p {path.parent} && printf %s {shlex.quote(body)} >{path}"))
        elif info == "console":
            for entry in re.split(r"^\$ ", body.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
                command, *expected_lines = entry.splitlines()
                if command == "echo $?":
                    steps[-1].exit_code = int(expected_lines[0])
                else:
                    steps.append(Step(command, [line.strip() for line in expected_lines if line.strip()]))
    return steps


def find_mismatch(step: Step, code: str, output: str) -> str | None:
    if code != str(step.exit_code):
        return f"its exit code is {code}, and the page has {step.exit_code}"
    lines = iter(output.splitlines())
    for expected_line in step.expected_lines:
        pattern = ".*".join(map(re.escape, expected_line.split("...")))
        if expected_line != "..." and not any(re.search(pattern, line) for line in lines):
            return f"it did not print this line, in this order: {expected_line}"
    return None


def run_steps(steps: list[Step], directory: Path, mcproof: Path) -> None:
    """Writes N.out and N.code to `directory` for each step. One shell runs all steps, so `cd` and `export` persist."""
    home = directory / "home"
    work = directory / "work"
    programs = directory / "bin"
    for subdirectory in (home, work, programs):
        subdirectory.mkdir()
    (programs / "mcproof").symlink_to(mcproof)
    for name in MIRROR_SETTINGS:
        if (Path.home() / name).exists():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(Path.home() / name, home / name)
    env = {name: value for name, value in os.environ.items() if not name.startswith(("MCPROOF", "XDG_", "GITHUB_"))}
    env |= {"HOME": str(home), "PATH": f"{programs}:{env['PATH']}"}
    script = "".join(
        f"{{ {step.command}\n}} >{directory}/{index}.out 2>&1; echo $? >{directory}/{index}.code\n"
        for index, step in enumerate(steps)
    )
    shell = subprocess.Popen(["bash", "-c", script], cwd=work, env=env, stdin=subprocess.DEVNULL, process_group=0)
    with contextlib.suppress(subprocess.TimeoutExpired):
        shell.wait(PAGE_TIMEOUT_SECONDS)
    # A page may have started a server in the background.
    with contextlib.suppress(ProcessLookupError):
        os.killpg(shell.pid, signal.SIGTERM)
    shell.wait()


def check_page(page: Path, mcproof: Path) -> bool:
    steps = parse_steps(page.read_text("utf-8"))
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        run_steps(steps, directory, mcproof)
        for index, step in enumerate(steps):
            output_file = directory / f"{index}.out"
            code_file = directory / f"{index}.code"
            output = output_file.read_text("utf-8", "replace") if output_file.exists() else ""
            if mismatch := find_mismatch(
                step, code_file.read_text().strip() if code_file.exists() else "unknown", output
            ):
                print(f"FAILED: {page}\n$ {step.command}\n{output[-6000:]}\n{mismatch}\n")
                return False
    print(f"passed: {page}, {len(steps)} steps")
    return True


def main() -> int:
    mcproof = Path(os.environ.get("MCPROOF", ROOT / "target/release/mcproof")).resolve()
    all_pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
    pages = [Path(name) for name in sys.argv[1:]] or [
        page for page in all_pages if "\n```console\n" in page.read_text()
    ]
    results = [check_page(page, mcproof) for page in sorted(pages)]
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
