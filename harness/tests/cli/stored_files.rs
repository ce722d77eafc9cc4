//! Every file that release 0.1.0 stored must still open, with all of its content.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use mcproof_wire::support::text::encode_hex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{HttpFixture, NEWEST_LEGACY, PROGRAM, TestDirectory};

const FAULTY_SERVER: &str = "-- FIXTURE --fault unknown-prompt-is-empty";
const AUDITED_PROFILE: &str = "--state-dir state --profile audited";

fn copy_directory(source: &Path, destination: &Path) {
    std::fs::create_dir_all(destination).unwrap();
    for entry in source.read_dir().unwrap().map(Result::unwrap) {
        let target = destination.join(entry.file_name());
        if entry.path().is_dir() {
            copy_directory(&entry.path(), &target);
        } else {
            std::fs::copy(entry.path(), target).unwrap();
        }
    }
}

fn copy_stored_files() -> TestDirectory {
    let directory = TestDirectory::new();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("harness/tests/cli/stored/format-1");
    copy_directory(&source, &directory.path(""));
    directory
}

fn read_json(directory: &TestDirectory, name: &str) -> Value {
    serde_json::from_str(&directory.read(name)).unwrap()
}

#[test]
fn generated_tests_and_snapshots_pass() {
    let directory = copy_stored_files();

    directory
        .run("test generated.yaml --json report.json -- FIXTURE")
        .assert_outcome(0, "PASSED");
    assert_eq!(directory.read_results("passed").len(), 21);

    directory
        .run("test snapshot.yaml -- FIXTURE")
        .assert_outcome(0, "1 passed");
    directory.write(
        "snapshot.yaml",
        directory.read("snapshot.yaml").replace("b: 3", "b: 4"),
    );
    directory
        .run("test snapshot.yaml -- FIXTURE")
        .assert_outcome(1, "1 failed");
}

#[test]
fn a_baseline_marks_its_failure_as_known() {
    let directory = copy_stored_files();
    let check = format!("check {NEWEST_LEGACY} --only prompts/* --strict");

    directory
        .run(&format!("{check} {FAULTY_SERVER}"))
        .assert_outcome(1, "prompts/unknown-name");
    directory
        .run(&format!("{check} --baseline baseline.yaml {FAULTY_SERVER}"))
        .assert_outcome(0, "1 known failure");

    let stored = directory.read("baseline.yaml");
    directory.run(&format!(
        "{check} --baseline baseline.yaml --update-baseline {FAULTY_SERVER}"
    ));
    assert_eq!(directory.read("baseline.yaml"), stored);
}

#[test]
fn hints_choose_the_arguments() {
    let directory = copy_stored_files();
    directory
        .run("check --hints hints.yaml --dry-run -- FIXTURE")
        .assert_outcome(0, r#""text":"stored""#);
}

#[test]
fn a_contract_lock_matches_the_same_server_and_no_other() {
    let directory = copy_stored_files();

    directory
        .run("drift --strict -- FIXTURE")
        .assert_outcome(0, "PASSED");
    directory
        .run("drift --strict -- FIXTURE --with omcp")
        .assert_outcome(1, "witness");
}

#[test]
fn a_saved_run_keeps_every_result() {
    let directory = copy_stored_files();
    directory.run("report run.json --json report.json");

    let stored_results = read_json(&directory, "run.json")["results"].take();
    let loaded_results = read_json(&directory, "report.json")["results"].take();
    assert_eq!(
        stored_results.as_array().unwrap().len(),
        loaded_results.as_array().unwrap().len()
    );
    for stored in stored_results.as_array().unwrap() {
        let loaded = loaded_results
            .as_array()
            .unwrap()
            .iter()
            .find(|loaded| loaded["check"] == stored["check"]);
        for (key, value) in stored.as_object().unwrap() {
            assert_eq!(&loaded.unwrap()[key], value, "{key} of {}", stored["check"]);
        }
    }
}

#[test]
fn a_matrix_is_compared_with_its_fingerprints() {
    let directory = copy_stored_files();
    let stored = read_json(&directory, "fingerprints.json");

    // The behaviour fingerprint may change when a release adds checks. The contract fingerprint
    // must not.
    directory
        .run("certify matrix.yaml --out out --update-fingerprints")
        .assert_outcome(0, "PASSED");
    let updated = read_json(&directory, "fingerprints.json");
    assert_eq!(
        updated["targets"][0]["contract"],
        stored["targets"][0]["contract"]
    );

    let contract = stored["targets"][0]["contract"].as_str().unwrap();
    directory.write(
        "fingerprints.json",
        stored.to_string().replace(contract, &"0".repeat(64)),
    );
    directory
        .run("certify matrix.yaml --out out")
        .assert_outcome(1, "contract");
}

#[test]
fn a_profile_keeps_its_servers_when_it_is_edited() {
    let directory = copy_stored_files();
    let stored = read_json(&directory, "state/profiles/default.json");

    let listing = directory
        .run("gateway list --state-dir state")
        .assert_outcome(0, "https://tools.example.com/mcp");
    assert!(listing.text.contains("local"), "{}", listing.text);

    directory
        .run("gateway add --state-dir state added -- FIXTURE")
        .assert_outcome(0, "added");
    let mut edited = read_json(&directory, "state/profiles/default.json");
    edited["mcpServers"]
        .as_object_mut()
        .unwrap()
        .remove("added")
        .unwrap();
    assert_eq!(edited, stored);
}

#[test]
fn an_audit_log_is_intact() {
    let head = "441322604b71f42119b33e9cd0280c4da0bed767882aa82af6ce2104fb647dd8";
    copy_stored_files()
        .run(&format!(
            "gateway audit verify {AUDITED_PROFILE} --head {head}"
        ))
        .assert_outcome(0, head);
}

#[test]
fn tasks_keep_their_status_and_result() {
    let directory = copy_stored_files();
    let mut gateway = Command::new(PROGRAM)
        .args(format!("gateway serve --no-model {AUDITED_PROFILE}").split(' '))
        .current_dir(directory.path(""))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut input = gateway.stdin.take().unwrap();
    let mut output = BufReader::new(gateway.stdout.take().unwrap()).lines();

    let mut get_task = |task_id: &str| {
        let metadata = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {
                "extensions": {"io.modelcontextprotocol/tasks": {}},
            },
        });
        let params = json!({"taskId": task_id, "_meta": metadata});
        writeln!(
            input,
            "{}",
            json!({"jsonrpc": "2.0", "id": 1, "method": "tasks/get", "params": params})
        )
        .unwrap();
        serde_json::from_str::<Value>(&output.next().unwrap().unwrap()).unwrap()["result"].take()
    };
    let completed = get_task("0699eeb80636-9b2abf38251445ea8bf7b1f387fbd5d2");
    let cancelled = get_task("0699eeb80e1b-4536ea93ad25451eae25e44100f51a81");
    // This task was waiting for input when its gateway was killed.
    let interrupted = get_task("0699eeb80a2c-b57cbdc28dd64e709c7c7880e8b3bb4d");
    drop(input);
    gateway.wait().unwrap();

    assert_eq!(completed["status"], "completed");
    assert_eq!(completed["result"]["content"][0]["text"], "stored result");
    assert_eq!(completed["createdAt"], "2200-01-01T00:00:00.566Z");
    assert_eq!(cancelled["status"], "cancelled");
    assert_eq!(interrupted["status"], "failed");
}

/// Returns the path of the stored OAuth login for `url`, when the server has no `auth` settings.
fn get_login_path(url: &str) -> String {
    let key = json!([url, "authorizationCode", null, null]).to_string();
    format!(
        "state/oauth/{}.json",
        encode_hex(&Sha256::digest(key)[..16])
    )
}

#[test]
fn a_login_authenticates_requests() {
    let directory = copy_stored_files();
    let server = HttpFixture::start("--with auth");
    let run_tests = || {
        directory.run_with_env(
            &format!("test snapshot.yaml {}", server.url),
            &[("MCPROOF_STATE_DIR", "state")],
        )
    };
    run_tests().assert_outcome(3, "401");

    // A login belongs to one URL, and the fixture's port differs in each run.
    let stored_url = "http://127.0.0.1:47911/mcp";
    let login = directory.read(&get_login_path(stored_url));
    directory.write(
        &get_login_path(&server.url),
        login.replace(stored_url, &server.url),
    );
    run_tests().assert_outcome(0, "1 passed");
}
