"""Runs the action's steps as a runner would, against the fixture. MCPROOF names the binary, which is not built again."""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

ACTION_DIRECTORY = Path(__file__).resolve().parent
PROGRAM = Path(os.environ["MCPROOF"]).resolve()
FIXTURE = f"'{PROGRAM}' fixture"
QUICK = {"revisions": "2025-11-25", "only": "ping/is-answered"}
# Each would make the file `ran`, set an output or act as a flag, if it were ever taken for anything but data.
SPECIAL_VALUES = [
    "$(touch ran)",
    "`touch ran`",
    "; touch ran #",
    "' ; touch ran ; '",
    '" ; touch ran ; "',
    "x\ntouch ran",
    "x\n::set-output name=ran::yes",
    "x ##[set-output name=ran]yes",
    "--json=ran",
    "-",
    "* ~ $HOME %PATH% \\ é",
]
# A server that records its arguments and environment, and then runs the fixture.
RECORDING_SERVER = """import json, os, sys
seen = {"words": sys.argv[2:], "note": os.environ.get("NOTE")}
with open(f"{os.getpid()}.seen", "w") as file:
    json.dump(seen, file)
os.execv(sys.argv[1], [sys.argv[1], "fixture"])
"""


def read_default_inputs() -> dict[str, str]:
    """Returns the values that a runner passes for the inputs that a workflow omits."""
    section = (
        (ACTION_DIRECTORY.parents[1] / "action.yml").read_text("utf-8").split("\ninputs:")[1].split("\noutputs:")[0]
    )
    return dict.fromkeys(re.findall(r"^  ([a-z-]+):$", section, re.MULTILINE), "") | {"strict": "false"}


def find_workflow_commands(log: str) -> list[str]:
    """Returns the names of the workflow commands that a runner would act on."""
    names, resume = [], None
    for line in log.splitlines():
        match = re.match(r"\s*::([\w-]+)[^:]*::(.*)", line) or re.search(r"##\[([\w-]+)[^\]]*\](.*)", line)
        if match and resume:
            resume = None if match[1] == resume else resume
        elif match and match[1] == "stop-commands":
            resume = match[2]
        elif match:
            names.append(match[1])
    return names


class Steps(unittest.TestCase):
    def setUp(self) -> None:
        self.runner = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="a runner ")))
        self.workspace = self.runner / "workspace"
        self.workspace.mkdir()
        (self.runner / "mcproof/bin").mkdir(parents=True)
        (self.runner / "mcproof/bin/mcproof").symlink_to(PROGRAM)

    def run_step(self, name: str, inputs: dict[str, str]) -> int:
        files = {variable: self.runner / variable for variable in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        for file in files.values():
            file.write_text("")
        environment = os.environ | {variable: str(file) for variable, file in files.items()}
        environment |= {"RUNNER_TEMP": str(self.runner), "MCPROOF_INPUTS": json.dumps(read_default_inputs() | inputs)}
        environment |= {"TOKEN": "fixture-access-token"}
        completed = subprocess.run(
            [ACTION_DIRECTORY / "run", name],
            cwd=self.workspace,
            env=environment,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        self.log, self.summary = completed.stdout + completed.stderr, files["GITHUB_STEP_SUMMARY"].read_text("utf-8")
        outputs = re.findall(r"(\w+)<<(\w+)\n(.*?)\n\2\n", files["GITHUB_OUTPUT"].read_text(), re.DOTALL)
        self.outputs = {output: value for output, _, value in outputs}
        return completed.returncode

    def assert_check_exits(self, code: int, inputs: dict[str, str]) -> None:
        self.assertEqual(self.run_step("check", inputs), code, self.log)

    def count_junit_elements(self, tag: str) -> int:
        return len(ElementTree.parse(self.outputs["junit"]).findall(f".//{tag}"))

    def test_the_cache_key_is_stable(self) -> None:
        self.assertEqual(self.run_step("identify", {}), 0, self.log)
        first = self.outputs
        self.run_step("identify", {})
        self.assertEqual(self.outputs, first)
        self.assertRegex(first["key"], r"^mcproof-[\w.-]+-[0-9a-f]{64}$")
        self.assertTrue(Path(first["directory"], "bin/mcproof").exists())

    def test_a_good_server_passes_with_every_report(self) -> None:
        self.assert_check_exits(0, {"command": FIXTURE, "strict": "true"})
        self.assertEqual(
            (
                self.count_junit_elements("testcase") > 1000,
                self.count_junit_elements("failure"),
                find_workflow_commands(self.log),
            ),
            (True, 0, []),
        )
        self.assertIn("passed", self.summary)
        self.assertEqual(sum(file.stat().st_size > 0 for file in Path(self.outputs["reports"]).iterdir()), 4)

    def test_a_faulty_server_fails_with_an_annotation(self) -> None:
        self.assert_check_exits(1, QUICK | {"command": f"{FIXTURE} --fault ping-is-unknown"})
        self.assertRegex(self.log, r"(?m)^::error .*ping/is-answered")
        self.assertEqual((self.count_junit_elements("failure"), find_workflow_commands(self.log)), (1, ["error"]))
        self.assertIn("ping/is-answered", self.summary)

    def test_a_server_that_does_not_start_fails(self) -> None:
        self.assert_check_exits(3, {"command": f"{FIXTURE} --fault exits-at-start"})
        self.assertIn("error", find_workflow_commands(self.log))

    def test_strict_and_a_baseline_decide_what_fails(self) -> None:
        server = QUICK | {"command": f"{FIXTURE} --fault unknown-prompt-is-empty", "only": "ping/*\r\n\nprompts/*\n"}
        self.assert_check_exits(0, server)
        self.assert_check_exits(1, server | {"strict": "true"})
        directory, name = self.workspace / "-a $(directory)", "--known 'failures'.yaml"
        directory.mkdir()
        (directory / name).write_text("failures:\n  - check: prompts/unknown-name\n")
        self.assert_check_exits(0, server | {"strict": "true", "baseline": name, "working-directory": directory.name})

    def test_a_url_is_checked_with_its_headers(self) -> None:
        command = [str(PROGRAM), "fixture", "--http", "127.0.0.1:0", "--with", "auth"]
        server = self.enterContext(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        self.addCleanup(server.kill)
        assert server.stderr
        target = QUICK | {"url": server.stderr.readline().split()[-1]}
        self.assert_check_exits(3, target)
        self.assert_check_exits(0, target | {"headers": "X-Note: $(touch ran)\nAuthorization: Bearer ${TOKEN}"})
        self.assertNotIn("fixture-access-token", self.log + self.summary)

    def test_the_server_receives_special_characters_unchanged(self) -> None:
        (self.workspace / "recording_server.py").write_text(RECORDING_SERVER)
        quoted = [f'"{word}"' if "'" in word else f"'{word}'" for word in SPECIAL_VALUES]
        bare, note = ["$(touch", "ran)", ";", ">ran", "#", "C:\\tools"], "$(touch ran) `touch ran` \"'"
        command = "\n".join([f"'{sys.executable}' recording_server.py '{PROGRAM}'", *quoted, *bare])
        self.assert_check_exits(0, QUICK | {"command": command, "env": f"NOTE={note}"})
        recorded = json.loads(next(self.workspace.glob("*.seen")).read_text())
        self.assertEqual(recorded, {"words": SPECIAL_VALUES + bare, "note": note})
        self.assertEqual((find_workflow_commands(self.log), list(self.runner.rglob("ran"))), ([], []))

    def test_special_characters_stay_data_in_every_input(self) -> None:
        for name in read_default_inputs():
            server = {} if name in ("url", "config") else {"command": FIXTURE}
            for value in (" ".join(SPECIAL_VALUES), "--json=ran", "-"):
                with self.subTest(name=name, value=value):
                    code = self.run_step("check", QUICK | server | {name: value})
                    # Two inputs take any text: a tool that the server lacks, and a variable's value.
                    self.assertIn(code, (0, 2) if name in ("call-tools", "env") else (2, 3), self.log)
                    self.assertNotIn("Traceback", self.log)
                    self.assertLessEqual(set(find_workflow_commands(self.log)), {"error", "warning"}, self.log)
                    self.assertLessEqual(set(self.outputs), {"junit", "reports", "program"})
                    self.assertEqual(list(self.workspace.iterdir()), [])

    def test_an_invalid_input_gets_a_specific_error(self) -> None:
        for inputs, message in [
            ({}, "name one server"),
            ({"command": FIXTURE, "url": "http://127.0.0.1:1"}, "name one server"),
            ({"comand": FIXTURE}, 'no input "comand"'),
            ({"command": "node 'server.js"}, "never closed"),
            ({"command": FIXTURE, "revisions": "2020-01-01"}, "2020-01-01"),
        ]:
            self.assert_check_exits(2, inputs)
            self.assertIn(message, self.log)
            self.assertEqual(find_workflow_commands(self.log), ["error"])


if __name__ == "__main__":
    unittest.main()
