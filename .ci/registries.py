"""Usage: registries.py MCPROOF TOOLS_DIRECTORY [UNITTEST_ARGUMENT...]

Runs `pin` and `certify` against verdaccio and pypiserver on loopback. Each runs twice, with no uplinks: as a private
registry that needs a login, and as a public one that has another package of the same name and version.
"""

import base64
import hashlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import unittest
import urllib.request
import uuid
import zipfile
from pathlib import Path

MCPROOF = sys.argv[1]
TOOLS = Path(sys.argv[2])
USER = "alice"
PASSWORD = "made-up-Pw7x3k"
TIMEOUT_SECONDS = 120

MATRIX = """lock: pins.json
pins:
  demo: {%s: ["%s"]}
targets:
  - {name: demo, pin: demo, servers: {stdio: {command: [%s]}}, revisions: [2025-11-25], only: [ping/*], timeout: 20s}
"""
# The private package's server. It saves its environment, so that a test can look for credentials there.
SERVER_SCRIPT = f'env > "$0"; exec "{MCPROOF}" fixture'


def create_directory() -> Path:
    return Path(unittest.enterModuleContext(tempfile.TemporaryDirectory()))


def write_file(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def find_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def start_registry(command: list[str | Path], port: int, home: Path) -> None:
    """Starts `command` for the rest of the run, and waits until it listens on `port`."""
    log_path = home / "log.txt"
    with log_path.open("w") as log:
        environment = {"PATH": os.environ["PATH"], "HOME": str(home)}
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
    unittest.addModuleCleanup(process.wait)
    unittest.addModuleCleanup(process.kill)

    deadline = time.monotonic() + TIMEOUT_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise RuntimeError(f"{command[0]} did not start:\n{log_path.read_text()}")


class Verdaccio:
    def __init__(self, access: str) -> None:
        self.home = create_directory()
        port = find_free_port()
        self.address = f"//127.0.0.1:{port}/"
        config = {
            "storage": "storage",
            "auth": {"htpasswd": {"file": "htpasswd"}},
            "uplinks": {},
            "packages": {"**": {"access": access, "publish": "$authenticated"}},
        }
        config_path = write_file(self.home / "config.yaml", json.dumps(config))
        program = TOOLS / "node_modules/.bin/verdaccio"
        start_registry([program, "--config", config_path, "--listen", f"127.0.0.1:{port}"], port, self.home)

        body = json.dumps({"name": USER, "password": PASSWORD}).encode()
        url = f"http:{self.address}-/user/org.couchdb.user:{USER}"
        request = urllib.request.Request(url, body, {"Content-Type": "application/json"}, method="PUT")
        with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
            self.token = str(json.load(response)["token"])

    def render_npmrc(self, token: str, key: str = "registry") -> str:
        return f"{key}=http:{self.address}\n{self.address}:_authToken={token}\n"

    def publish_package(self, name: str, script: str) -> str:
        """Returns the package's integrity hash."""
        package = create_directory()
        write_file(package / "package.json", json.dumps({"name": name, "version": "1.0.0", "bin": {"demo": "main.js"}}))
        write_file(package / "main.js", f"#!/usr/bin/env node\n{script}")
        write_file(package / ".npmrc", self.render_npmrc(self.token))
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.home)}
        command = ["npm", "publish", "--silent", "--no-update-notifier"]
        subprocess.run(command, cwd=package, env=environment, check=True, timeout=TIMEOUT_SECONDS)

        archive = next((self.home / "storage" / name).glob("*.tgz"))
        return "sha512-" + base64.b64encode(hashlib.sha512(archive.read_bytes()).digest()).decode()


class Pypiserver:
    def __init__(self, needs_login: bool) -> None:
        home = create_directory()
        self.packages = create_directory()
        port = find_free_port()
        self.url = f"http://127.0.0.1:{port}/simple/"
        self.url_with_login = self.url.replace("//", f"//{USER}:{PASSWORD}@")

        digest = base64.b64encode(hashlib.sha1(PASSWORD.encode()).digest()).decode()
        passwords = write_file(home / "htpasswd", f"{USER}:{{SHA}}{digest}\n")
        command: list[str | Path] = [TOOLS / "python/bin/pypi-server", "run", "--disable-fallback"]
        command += ["--interface", "127.0.0.1", "--port", str(port), "--passwords", passwords]
        command += ["--authenticate", "download,list" if needs_login else "update", self.packages]
        start_registry(command, port, home)

    def publish_package(self, name: str, script: str) -> str:
        """Returns the wheel's hash."""
        path = self.packages / f"{name}-1.0.0-py3-none-any.whl"
        metadata = f"{name}-1.0.0.dist-info"
        with zipfile.ZipFile(path, "w") as wheel:
            wheel.writestr(f"{name}.py", script)
            wheel.writestr(f"{metadata}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0.0\n")
            wheel.writestr(f"{metadata}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{metadata}/RECORD", "")
        return "sha256:" + hashlib.sha256(path.read_bytes()).hexdigest()


class ProjectTest(unittest.TestCase):
    """Each test has a project, a home directory and a cache of its own."""

    credential: str
    server_environment_path: Path

    def setUp(self) -> None:
        # npm masks a UUID in the paths that it prints.
        self.project = create_directory() / str(uuid.uuid4())
        self.home = create_directory()
        self.cache = create_directory()
        self.matrix = self.project / "servers/matrix.yaml"
        self.lock = self.project / "servers/pins.json"
        uv_directory = create_directory()
        (uv_directory / "uv").symlink_to(TOOLS / "python/bin/uv")
        self.environment = {
            "PATH": os.pathsep.join([str(uv_directory), str(Path(sys.executable).parent), os.environ["PATH"]]),
            "HOME": str(self.home),
            "MCPROOF_CACHE_DIR": str(self.cache),
        }

    def run_mcproof(self, subcommand: str, *flags: str, expected_code: int = 0) -> str:
        command = [MCPROOF, subcommand, str(self.matrix), *flags]
        result = subprocess.run(
            command,
            cwd=self.project,
            env=self.environment,
            capture_output=True,
            text=True,
            check=False,
            timeout=TIMEOUT_SECONDS,
        )
        output = result.stdout + result.stderr
        self.assertEqual(result.returncode, expected_code, output)
        self.assertNotIn(self.credential, output)
        return output

    def assert_locks(self, expected_hash: str) -> None:
        self.run_mcproof("pin", "--lock-only")
        self.assertIn(expected_hash, self.lock.read_text())
        self.assertNotIn("127.0.0.1", self.lock.read_text())

    def assert_locks_and_runs(self, expected_hash: str) -> None:
        self.assert_locks(expected_hash)
        self.assertIn("PASSED", self.run_mcproof("certify"))

        written_files = [self.lock, self.server_environment_path]
        written_files += [*self.cache.rglob("*"), *(self.project / "reports").rglob("*")]
        for path in filter(Path.is_file, written_files):
            self.assertFalse(self.credential.encode() in path.read_bytes(), f"{path} holds the credential")

    def assert_locks_nothing(self, expected_message: str) -> None:
        self.assertIn(expected_message, self.run_mcproof("pin", "--lock-only", expected_code=2))
        self.assertFalse(self.lock.exists())


class NpmTest(ProjectTest):
    private: Verdaccio
    public: Verdaccio
    private_hash: str
    public_hash: str
    scoped_hash: str

    @classmethod
    def setUpClass(cls) -> None:
        cls.private = Verdaccio("$authenticated")
        cls.public = Verdaccio("$all")
        cls.credential = cls.private.token
        cls.server_environment_path = create_directory() / "environment.txt"
        arguments = json.dumps(["-c", SERVER_SCRIPT, str(cls.server_environment_path)])
        script = f"require('child_process').spawnSync('sh', {arguments}, {{stdio: 'inherit'}})"

        cls.private_hash = cls.private.publish_package("demo", script)
        cls.scoped_hash = cls.private.publish_package("@team/demo", script)
        cls.public_hash = cls.public.publish_package("demo", "process.exit(1)")
        for name in ["@team/demo", "public-only"]:
            cls.public.publish_package(name, "process.exit(1)")

    def setUp(self) -> None:
        super().setUp()
        write_file(self.matrix, MATRIX % ("npm", "demo@1.0.0", "demo"))
        write_file(self.home / ".npmrc", f"registry=http:{self.public.address}\nfetch-retries=0\n")
        self.environment["NODE_AUTH_TOKEN"] = self.private.token
        self.npmrc = self.private.render_npmrc("${NODE_AUTH_TOKEN}")

    def test_default_registry_is_used_without_other_settings(self) -> None:
        self.assert_locks(self.public_hash)

    def test_user_config_and_token_of_setup_node(self) -> None:
        self.environment["NPM_CONFIG_USERCONFIG"] = str(write_file(self.home / "runner.npmrc", self.npmrc))
        self.assert_locks_and_runs(self.private_hash)

    def test_relative_user_config(self) -> None:
        write_file(self.project / "ci.npmrc", self.npmrc)
        self.environment["npm_config_userconfig"] = "ci.npmrc"
        self.assert_locks(self.private_hash)

    def test_npmrc_beside_the_matrix_with_a_literal_token(self) -> None:
        del self.environment["NODE_AUTH_TOKEN"]
        write_file(self.matrix.with_name(".npmrc"), self.private.render_npmrc(self.private.token))
        self.assert_locks_and_runs(self.private_hash)

    def test_scoped_registry_in_the_project_root(self) -> None:
        write_file(self.project / "package.json", "{}")
        write_file(self.project / ".npmrc", self.private.render_npmrc("${NODE_AUTH_TOKEN}", "@team:registry"))
        write_file(self.matrix, MATRIX % ("npm", "@team/demo@1.0.0", "demo"))
        self.project = self.matrix.parent
        self.assert_locks_and_runs(self.scoped_hash)

    def test_missing_package_does_not_fall_back(self) -> None:
        write_file(self.matrix.with_name(".npmrc"), self.npmrc)
        write_file(self.matrix, MATRIX % ("npm", "public-only@1.0.0", "demo"))
        self.assert_locks_nothing("E404")

    def test_missing_token_does_not_fall_back(self) -> None:
        write_file(self.matrix.with_name(".npmrc"), self.npmrc)
        del self.environment["NODE_AUTH_TOKEN"]
        self.assert_locks_nothing("E401")

    def test_lock_rejects_the_package_of_another_registry(self) -> None:
        npmrc = write_file(self.matrix.with_name(".npmrc"), self.npmrc)
        self.assert_locks(self.private_hash)
        npmrc.unlink()
        self.assertIn("certify/hashes-match", self.run_mcproof("certify", expected_code=1))


class PypiTest(ProjectTest):
    private: Pypiserver
    public: Pypiserver
    private_hash: str
    public_hash: str

    @classmethod
    def setUpClass(cls) -> None:
        cls.private = Pypiserver(needs_login=True)
        cls.public = Pypiserver(needs_login=False)
        cls.credential = PASSWORD
        cls.server_environment_path = create_directory() / "environment.txt"
        arguments = ["sh", "-c", SERVER_SCRIPT, str(cls.server_environment_path)]

        cls.private_hash = cls.private.publish_package("demo", f"import os\nos.execvp('sh', {arguments!r})")
        cls.public_hash = cls.public.publish_package("demo", "raise SystemExit(1)")
        cls.public.publish_package("public_only", "")

    def setUp(self) -> None:
        super().setUp()
        write_file(self.matrix, MATRIX % ("pypi", "demo==1.0.0", "python, -m, demo"))
        self.pip_conf = write_file(self.home / ".config/pip/pip.conf", f"[global]\nindex-url = {self.public.url}\n")
        write_file(self.home / ".config/uv/uv.toml", f'[[index]]\nurl = "{self.public.url}"\n')

    def test_install_section_of_pip_conf_wins_over_uv_settings(self) -> None:
        write_file(self.pip_conf, f"{self.pip_conf.read_text()}[install]\nindex-url = {self.private.url_with_login}\n")
        self.environment["UV_INDEX"] = self.public.url
        self.assert_locks_and_runs(self.private_hash)

    def test_index_variable_with_a_netrc_login(self) -> None:
        write_file(self.home / ".netrc", f"machine 127.0.0.1 login {USER} password {PASSWORD}\n").chmod(0o600)
        self.environment["PIP_INDEX_URL"] = self.private.url
        self.assert_locks_and_runs(self.private_hash)

    def test_pip_conf_of_an_active_environment_without_pip(self) -> None:
        venv = self.project / ".venv"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
        write_file(venv / "pip.conf", f"[global]\nindex-url = {self.private.url_with_login}\n")
        self.environment["PATH"] = f"{venv / 'bin'}{os.pathsep}{self.environment['PATH']}"
        self.assert_locks_and_runs(self.private_hash)

    def test_main_index_wins_over_an_extra_one(self) -> None:
        self.environment["PIP_INDEX_URL"] = self.private.url_with_login
        self.environment["PIP_EXTRA_INDEX_URL"] = self.public.url
        self.assert_locks_and_runs(self.private_hash)

    def test_extra_index_wins_over_the_default_one(self) -> None:
        self.pip_conf.unlink()
        self.environment["PIP_EXTRA_INDEX_URL"] = self.private.url_with_login
        self.assert_locks(self.private_hash)

    def test_lock_from_an_index_installs_from_a_directory_of_wheels(self) -> None:
        self.environment["PIP_INDEX_URL"] = self.private.url_with_login
        self.assert_locks(self.private_hash)
        index_lock = self.lock.read_text()

        self.lock.unlink()
        self.environment["PIP_NO_INDEX"] = "1"
        self.environment["PIP_FIND_LINKS"] = os.path.relpath(self.private.packages, self.project)
        self.assert_locks_and_runs(self.private_hash)
        self.assertEqual(self.lock.read_text(), index_lock)

    def test_missing_package_does_not_fall_back(self) -> None:
        write_file(self.matrix, MATRIX % ("pypi", "public-only==1.0.0", "python"))
        self.environment["PIP_INDEX_URL"] = self.private.url_with_login
        self.assert_locks_nothing("public-only")

    def test_wrong_login_does_not_fall_back(self) -> None:
        self.environment["PIP_INDEX_URL"] = self.private.url_with_login.replace(USER, "bob")
        self.environment["PIP_EXTRA_INDEX_URL"] = self.public.url
        self.assert_locks_nothing("uv failed")

    def test_index_that_only_uv_knows_is_rejected(self) -> None:
        self.pip_conf.unlink()
        self.environment["UV_DEFAULT_INDEX"] = self.private.url_with_login
        self.assert_locks_nothing("set PIP_INDEX_URL")


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], "--verbose", *sys.argv[3:]])
