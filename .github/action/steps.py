"""The steps of action.yml: naming the source for the cache, building it, and running `mcproof check`.

The inputs arrive as one JSON object in MCPROOF_INPUTS. Each becomes an argument of its own, and no shell is involved.
"""

from __future__ import annotations

import hashlib
import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
IGNORED_NAMES = {".git", "target", "node_modules", "out", "__pycache__"}
USAGE_EXIT_CODE = 2

# The inputs that are a flag's value, and those that hold one value a line.
SINGLE_VALUE_INPUTS = ["config", "server", "transport", "baseline", "hints", "timeout", "jobs"]
LIST_INPUTS = {
    "headers": "header",
    "env": "env",
    "revisions": "revision",
    "only": "only",
    "skip": "skip",
    "call-tools": "call-tool",
}
INPUTS = {*SINGLE_VALUE_INPUTS, *LIST_INPUTS, "command", "url", "strict", "working-directory"}
REPORTS = {"junit": "junit.xml", "json": "report.json", "html": "report.html", "markdown": "report.md"}


class UsageError(Exception):
    """An error in the workflow's inputs."""


def get_installation_directory() -> Path:
    return Path(os.environ["RUNNER_TEMP"], "mcproof")


def append_to_runner_file(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8", newline="\n") as file:
        file.write(text)


def set_output(name: str, value: object) -> None:
    delimiter = uuid.uuid4().hex
    append_to_runner_file("GITHUB_OUTPUT", f"{name}<<{delimiter}\n{value}\n{delimiter}\n")


def identify_source() -> int:
    """Computes the cache key from the source files, since a branch or a tag can move."""
    digest = hashlib.sha256()
    for directory, subdirectories, files in os.walk(SOURCE):
        subdirectories[:] = sorted(set(subdirectories) - IGNORED_NAMES)
        for path in (Path(directory, name) for name in sorted(set(files) - IGNORED_NAMES)):
            digest.update(path.relative_to(SOURCE).as_posix().encode() + hashlib.sha256(path.read_bytes()).digest())
    # A binary built on one Linux does not start on another with an older C library.
    system = [sys.platform, platform.machine(), *platform.libc_ver()]
    set_output("key", "-".join(["mcproof", *filter(None, system), digest.hexdigest()]))
    set_output("directory", get_installation_directory())
    return 0


def build_binary() -> int:
    """Builds with the project's own version of Rust, and leaves the job's default toolchain as it is."""
    cargo = ["cargo"]
    version = re.findall(r'^rust-version = "(.+)"', (SOURCE / "Cargo.toml").read_text("utf-8"), re.MULTILINE)[0]
    if shutil.which("rustup"):
        subprocess.run(["rustup", "toolchain", "install", version, "--profile=minimal", "--no-self-update"], check=True)
        cargo = ["rustup", "run", version, "cargo"]
    elif not shutil.which("cargo"):
        raise UsageError(f"this runner has no Rust; install rustup, or Rust {version} or later, in an earlier step")
    install = ["install", "--locked", "--path=.", f"--root={get_installation_directory()}"]
    return subprocess.run([*cargo, *install], cwd=SOURCE, check=False).returncode


def split_command(command: str) -> list[str]:
    """Splits at white space outside quotes. A backslash is an ordinary character, because Windows paths contain it."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    lexer.escape = ""
    try:
        return list(lexer)
    except ValueError:
        raise UsageError("`command` has a quote that is never closed") from None


def build_arguments(inputs: dict[str, str]) -> list[str]:
    """Each value is joined to its flag by `=`, so that one which starts with a dash is still a value."""
    if unknown := sorted(inputs.keys() - INPUTS):
        raise UsageError(f"there is no input {json.dumps(unknown[0])}; the inputs are {', '.join(sorted(INPUTS))}")
    if sum(name in inputs for name in ("command", "url", "config")) != 1:
        raise UsageError("name one server, with `command`, `url` or `config`")
    strict = inputs.get("strict", "false").lower()
    if strict not in ("true", "false"):
        raise UsageError("`strict` is true or false")

    arguments = ["--strict"] if strict == "true" else []
    arguments += [f"--{name}={inputs[name]}" for name in SINGLE_VALUE_INPUTS if name in inputs]
    for name, flag in LIST_INPUTS.items():
        arguments += [f"--{flag}={line.strip()}" for line in inputs.get(name, "").split("\n") if line.strip()]
    if "url" in inputs:
        if not re.fullmatch(r"https?://\S+", inputs["url"], re.IGNORECASE):
            raise UsageError("`url` must be one URL that starts with http:// or https://")
        arguments.append(inputs["url"])
    if "command" in inputs:
        arguments += ["--", *split_command(inputs["command"])]
    return arguments


def run_check() -> int:
    raw_inputs = json.loads(os.environ.pop("MCPROOF_INPUTS"))
    inputs = {name: value.strip() for name, value in raw_inputs.items() if value and value.strip()}
    arguments = build_arguments(inputs)
    working_directory = inputs.get("working-directory", ".")
    if not os.path.isdir(working_directory):
        raise UsageError("`working-directory` is not a directory; does a step check the repository out first?")

    reports = Path(tempfile.mkdtemp(prefix="mcproof-reports-", dir=os.environ["RUNNER_TEMP"]))
    set_output("reports", reports)
    set_output("junit", reports / REPORTS["junit"])
    files = [f"--{flag}={reports / name}" for flag, name in REPORTS.items()]
    program = get_installation_directory() / "bin" / "mcproof"
    set_output("program", program)
    command = [str(program), "check", "--github", *files, *arguments]
    completed = subprocess.run(
        command, cwd=working_directory, stderr=subprocess.PIPE, encoding="utf-8", errors="replace", check=False
    )
    if completed.returncode == USAGE_EXIT_CODE:
        # The message may quote an input. In an annotation it is escaped, and so cannot act as a workflow command.
        raise UsageError(completed.stderr.removeprefix("error: ").split("\nUsage:")[0].strip())
    sys.stderr.write(completed.stderr)
    summary = reports / REPORTS["markdown"]
    if summary.exists():
        append_to_runner_file("GITHUB_STEP_SUMMARY", summary.read_text("utf-8"))
    return completed.returncode


if __name__ == "__main__":
    try:
        sys.exit({"identify": identify_source, "build": build_binary, "check": run_check}[sys.argv[1]]())
    except UsageError as error:
        message = str(error).replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
        print(f"::error title=mcproof::{message}")
        sys.exit(USAGE_EXIT_CODE)
