//! Pins (server packages that a matrix installs), with a mock npm registry on loopback whose only
//! package starts the fixture. The tests that need Node are ignored by default, because the build
//! does not need it.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use mcproof_wire::lock;
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

use crate::{CommandOutput, PROGRAM, TestDirectory};

const MATRIX: &str = "# A comment that must survive.
lock: pins.json
fingerprints: expected.json
pins:
  demo: {npm: [demo@1.0.0]}
targets:
  - name: demo
    pin: demo
    servers: {stdio: {command: [demo-server]}}
    revisions: [2025-11-25]
    only: [ping/*, jsonrpc/unknown-method]
    smoke: true
    tests: [own.yaml]
    timeout: 20s
";

/// The archive of each version of the package `demo`.
type Releases = BTreeMap<&'static str, Vec<u8>>;

/// A directory with [`MATRIX`], and the registry that its pin comes from.
struct Project {
    directory: TestDirectory,
    registry_url: String,
    releases: Arc<Mutex<Releases>>,
}

fn compute_integrity(archive: &[u8]) -> String {
    format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(archive)))
}

fn build_manifest(version: &str) -> Value {
    let scripts = json!({"postinstall": "exit 1"});
    json!({
        "name": "demo",
        "version": version,
        "bin": {"demo-server": "main.cjs"},
        "scripts": scripts,
    })
}

/// Returns the registry's metadata for the package `demo`.
fn build_package_metadata(registry_url: &str, releases: &Releases) -> Value {
    let mut versions = json!({});
    for (version, archive) in releases {
        let tarball = format!("{registry_url}/demo/-/demo-{version}.tgz");
        versions[version] = build_manifest(version);
        versions[version]["dist"] =
            json!({"tarball": tarball, "integrity": compute_integrity(archive)});
    }
    json!({"name": "demo", "dist-tags": {"latest": releases.keys().last()}, "versions": versions})
}

/// Responds to a request for an archive with that archive, and to any other request with the
/// package's metadata.
fn serve_registry(listener: &TcpListener, registry_url: &str, releases: &Mutex<Releases>) {
    for mut stream in listener.incoming().flatten() {
        let lines = BufReader::new(&stream).lines().map_while(Result::ok);
        let request_head: String = lines.take_while(|line| !line.is_empty()).collect();

        let releases = lock(releases);
        let body = match releases
            .iter()
            .find(|(version, _)| request_head.contains(&format!("{version}.tgz")))
        {
            Some((_, archive)) => archive.clone(),
            None => build_package_metadata(registry_url, &releases)
                .to_string()
                .into_bytes(),
        };
        let head = format!(
            "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
            body.len()
        );
        let _ = stream.write_all(&[head.as_bytes(), &body].concat());
    }
}

impl Project {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let registry_url = format!("http://{}", listener.local_addr().unwrap());
        let releases = Arc::<Mutex<Releases>>::default();
        let project = Self {
            directory: TestDirectory::new(),
            registry_url: registry_url.clone(),
            releases: releases.clone(),
        };
        std::thread::spawn(move || serve_registry(&listener, &registry_url, &releases));

        project.publish_release("1.0.0", "");
        project.directory.write("matrix.yaml", MATRIX);
        project
            .directory
            .write("own.yaml", "steps: [{request: ping}]");
        project
    }

    /// Publishes a release that runs the fixture with `fixture_arguments`. It does not start if it
    /// receives the user's `TOKEN`, so every test also checks that the server's environment is
    /// minimal.
    fn publish_release(&self, version: &'static str, fixture_arguments: &str) {
        let arguments: Vec<_> = ["fixture"]
            .into_iter()
            .chain(fixture_arguments.split_whitespace())
            .collect();
        let start = format!(
            "require('child_process').spawnSync({}, {}, {{stdio: 'inherit'}})",
            json!(PROGRAM),
            json!(arguments)
        );
        std::fs::create_dir_all(self.directory.path("package")).unwrap();
        self.directory.write(
            "package/main.cjs",
            format!("if (!process.env.TOKEN) {start}"),
        );
        self.directory
            .write("package/package.json", build_manifest(version).to_string());

        let tar = std::process::Command::new("tar")
            .args(["-czf", "-", "package"])
            .current_dir(self.directory.path(""))
            .output();
        lock(&self.releases).insert(version, tar.unwrap().stdout);
    }

    fn run(&self, line: &str) -> CommandOutput {
        let cache = self.directory.path("cache").display().to_string();
        let downloads = self.directory.path("downloads").display().to_string();
        let env = [
            ("MCPROOF_CACHE_DIR", &*cache),
            ("NPM_CONFIG_CACHE", &downloads),
            ("NPM_CONFIG_REGISTRY", &self.registry_url),
        ];
        self.directory.run_with_env(line, &env)
    }

    fn replace_in_file(&self, file: &str, old: &str, new: &str) {
        let text = self.directory.read(file);
        assert!(text.contains(old), "{file} lacks {old}");
        self.directory.write(file, text.replace(old, new));
    }
}

#[test]
#[ignore = "needs Node"]
fn a_pin_is_compared_with_its_lock_and_its_fingerprints() {
    let project = Project::new();
    project
        .run("certify matrix.yaml --update-fingerprints")
        .assert_outcome(2, "run `mcproof pin`");
    project
        .run("pin matrix.yaml")
        .assert_outcome(0, "demo@1.0.0, locked with 1 packages");
    assert!(
        !project.directory.read("pins.json").contains("127.0.0.1"),
        "the lock names the registry"
    );
    assert!(
        project
            .directory
            .read("expected.json")
            .contains(r#""pin":{"package":"demo@1.0.0","runtime":"node","tree":"#)
    );

    project
        .run("certify matrix.yaml --json report.json")
        .assert_outcome(0, "PASSED");
    let passed: Vec<_> = project
        .directory
        .read_results("passed")
        .iter()
        .map(|result| result["check"].clone())
        .collect();
    for check in [
        "ping/is-answered",
        "smoke/list/tools",
        "own",
        "certify/hashes-match",
        "certify/no-survivors",
    ] {
        assert!(
            passed.contains(&check.into()),
            "{check} is not among {passed:?}"
        );
    }

    project.replace_in_file("expected.json", "demo@1.0.0", "demo@0.9.0");
    project.run("certify matrix.yaml").assert_outcome(
        1,
        "expected package demo@0.9.0\n  observed package demo@1.0.0",
    );
    project.replace_in_file("expected.json", "demo@0.9.0", "demo@1.0.0");

    let real = compute_integrity(&lock(&project.releases)["1.0.0"]);
    let forged = compute_integrity(b"other bytes");
    project.replace_in_file("pins.json", &real, &forged);
    let run = project
        .run("certify matrix.yaml")
        .assert_outcome(1, "certify/hashes-match");
    run.assert_outcome(
        1,
        &format!("expected demo 1.0.0 with {forged}\n  observed demo 1.0.0 with {real}"),
    );
    project.replace_in_file("pins.json", &format!(r#""integrity":"{forged}","#), "");
    project.run("certify matrix.yaml").assert_outcome(
        2,
        "`node_modules/demo` is not a registry's package with a version and a hash",
    );
}

#[test]
#[ignore = "needs Node"]
fn an_upgrade_shows_its_drift_and_is_recorded_only_if_it_passes() {
    let project = Project::new();
    project.run("pin matrix.yaml").assert_outcome(0, "PASSED");
    project.publish_release("1.1.0", "--fault tool-lacks-description");
    project
        .run("pin matrix.yaml")
        .assert_outcome(0, "unchanged");
    let run = project
        .run("pin matrix.yaml --upgrade")
        .assert_outcome(0, "~ demo 1.0.0 -> 1.1.0");
    run.assert_outcome(0, "has a different contract")
        .assert_outcome(0, "description");
    assert!(
        project
            .directory
            .read("reports/out/report.json")
            .contains(r#""subject": "demo: tool "#)
    );
    assert_eq!(
        project.directory.read("matrix.yaml"),
        MATRIX.replace("1.0.0", "1.1.0")
    );
    project
        .run("certify matrix.yaml")
        .assert_outcome(0, "PASSED");

    let recorded = project.directory.read("expected.json");
    project.publish_release("2.0.0", "--fault exits-at-start");
    project
        .run("pin matrix.yaml --upgrade demo")
        .assert_outcome(1, "demo no longer starts");
    assert_eq!(project.directory.read("expected.json"), recorded);
    project
        .run("pin matrix.yaml")
        .assert_outcome(1, "certify/target-starts");
}

#[test]
#[ignore = "needs Node"]
fn the_drift_of_an_edited_pin_is_shown_after_lock_only() {
    let project = Project::new();
    project.run("pin matrix.yaml").assert_outcome(0, "PASSED");
    let original_lock = project.directory.read("pins.json");
    project.publish_release("1.1.0", "");
    project.publish_release("1.2.0", "--fault tool-lacks-description");

    // Reverting the edit leaves nothing to compare.
    for (old, new) in [("1.0.0", "1.1.0"), ("1.1.0", "1.0.0")] {
        project.replace_in_file("matrix.yaml", old, new);
        project
            .run("pin matrix.yaml --lock-only")
            .assert_outcome(0, &format!("demo@{new}"));
    }
    assert_eq!(project.directory.read("pins.json"), original_lock);

    for (old, new) in [("1.0.0", "1.1.0"), ("1.1.0", "1.2.0")] {
        project.replace_in_file("matrix.yaml", old, new);
        project
            .run("pin matrix.yaml --lock-only")
            .assert_outcome(0, "was demo@1.0.0");
    }
    let run = project
        .run("pin matrix.yaml")
        .assert_outcome(0, "~ demo 1.0.0 -> 1.2.0");
    run.assert_outcome(0, "has a different contract")
        .assert_outcome(0, "description");

    assert!(!project.directory.read("pins.json").contains("previous"));
    project
        .run("pin matrix.yaml")
        .assert_outcome(0, "unchanged");
}

#[test]
#[ignore = "needs Node"]
fn a_latest_pin_is_reported_and_never_fails_the_run() {
    let project = Project::new();
    project.run("pin matrix.yaml").assert_outcome(0, "PASSED");
    project.publish_release("2.0.0", "--fault exits-at-start");
    project.replace_in_file(
        "matrix.yaml",
        "targets:",
        "  next: {npm: [demo@latest]}\ntargets:\n  - {name: next, pin: next, servers: {stdio: \
         {command: [demo-server]}}}",
    );
    project
        .run("certify matrix.yaml --json report.json")
        .assert_outcome(0, "WARNING certify/target-starts");
    assert!(project.directory.read("report.json").contains("demo@2.0.0"));
}

#[test]
fn a_missing_runtime_blocks_a_target_and_fails_a_required_one() {
    let test_directory = TestDirectory::new();
    let build_matrix = |required| {
        let absent = format!(
            "{{name: absent, pin: a, runtime: node 9999, required: {required}, servers: {{stdio: \
             {{command: [a]}}}}}}"
        );
        let good = "{name: good, fixture: [], transports: [stdio], only: [ping/*]}";
        format!("pins: {{a: {{npm: [a@1.0.0]}}}}\nlock: pins.json\ntargets: [{absent}, {good}]")
    };
    let packages =
        json!({"node_modules/a": {"version": "1.0.0", "integrity": compute_integrity(b"")}});
    let tree = json!({"registry": "npm", "wanted": ["a@1.0.0"], "packages": packages});
    test_directory.write(
        "pins.json",
        json!({"format": 1, "pins": {"a": tree}}).to_string(),
    );

    test_directory.write("matrix.yaml", build_matrix(true));
    test_directory
        .run("certify matrix.yaml")
        .assert_outcome(1, "certify/required-target-runs");
    test_directory.write("matrix.yaml", build_matrix(false));
    test_directory
        .run("certify matrix.yaml --json report.json")
        .assert_outcome(0, "node 9999 is not on PATH");
    assert_eq!(test_directory.read_results("blocked").len(), 1);

    test_directory.write(
        "matrix.yaml",
        build_matrix(true).replace("a@1.0.0", "a@^1.0.0"),
    );
    test_directory
        .run("certify matrix.yaml")
        .assert_outcome(2, "not a package at an exact version");
    test_directory.write(
        "matrix.yaml",
        build_matrix(true).replace("a@1.0.0", "a@1.0.1"),
    );
    test_directory.run("certify matrix.yaml").assert_outcome(
        2,
        "the lock has a@1.0.0 for the pin `a`, which needs a@1.0.1",
    );
}
