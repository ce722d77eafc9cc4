//! Tests the exit codes of `check`, and which tools it calls on a server.

use crate::{HttpFixture, NEWEST_LEGACY, TestDirectory};

#[test]
fn conforming_server_passes_every_revision_with_at_most_40_connections() {
    let directory = TestDirectory::new();
    directory
        .run("check --strict --json report.json -- FIXTURE")
        .assert_outcome(0, "PASSED");

    let report: serde_json::Value = serde_json::from_str(&directory.read("report.json")).unwrap();
    let cells = report["cells"].as_array().unwrap();
    assert_eq!(report["format"], 1);
    assert_eq!(cells.len(), 5);

    let connection_count: u64 = cells
        .iter()
        .filter_map(|cell| cell["connections"].as_u64())
        .sum();
    assert!(connection_count <= 40);
}

#[test]
fn only_must_failures_fail_a_run_unless_strict() {
    let directory = TestDirectory::new();
    directory
        .run(&format!(
            "check {NEWEST_LEGACY} -- FIXTURE --fault ping-is-unknown"
        ))
        .assert_outcome(1, "FAILED ping/is-answered");
    directory
        .run(&format!(
            "check {NEWEST_LEGACY} -- FIXTURE --fault unknown-prompt-is-empty"
        ))
        .assert_outcome(0, "WARNING prompts");
    directory
        .run(&format!(
            "check {NEWEST_LEGACY} --strict -- FIXTURE --fault unknown-prompt-is-empty"
        ))
        .assert_outcome(1, "FAILED");
}

#[test]
fn startup_failure_exits_3_without_passed_checks() {
    let directory = TestDirectory::new();
    let authenticated = HttpFixture::start("--with auth");
    let unauthenticated = HttpFixture::start("");
    let closed_address = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();

    for (target, expected_text) in [
        ("-- mcproof-no-such-program".into(), "could not be started"),
        (
            "-- FIXTURE --fault exits-at-start".into(),
            "| Error: the variable DATABASE_URL is not set",
        ),
        ("-- FIXTURE --fault exits-at-start".into(), "--inherit-env"),
        (
            "--timeout 300ms -- FIXTURE --fault never-answers".into(),
            "timed out",
        ),
        (
            "-- FIXTURE --fault refuses-to-initialize".into(),
            "The database is not reachable",
        ),
        (
            format!("http://{closed_address}/mcp"),
            "could not be reached",
        ),
        (authenticated.url.clone(), "--header"),
        (
            format!("{}/elsewhere", unauthenticated.url),
            "not an MCP endpoint",
        ),
        (
            unauthenticated.url.replace("/mcp", "/sse"),
            "--transport sse",
        ),
        (
            format!("--transport sse {}", unauthenticated.url),
            "not an MCP endpoint",
        ),
    ] {
        directory
            .run(&format!("check --json report.json {target}"))
            .assert_outcome(3, expected_text);
        assert!(directory.read_results("passed").is_empty(), "{target}");
        assert!(directory.read_results("failed").is_empty(), "{target}");
    }
}

#[test]
fn invalid_bytes_that_stop_the_handshake_are_a_failure() {
    TestDirectory::new()
        .run("check --timeout 500ms -- FIXTURE --fault frames-as-lsp")
        .assert_outcome(1, "stdio/only-messages-on-stdout");
}

#[test]
fn empty_selection_exits_2() {
    let directory = TestDirectory::new();
    directory
        .run("check --only tools/unknwon-name -- FIXTURE")
        .assert_outcome(2, "did you mean `tools/unknown-name`?");
    directory
        .run("check --skip '*' -- FIXTURE")
        .assert_outcome(2, "nothing is selected");
    directory
        .run("check --revision 2026-07-28 --transport sse http://127.0.0.1:1/sse")
        .assert_outcome(2, "does not exist on");
    directory
        .run("check node")
        .assert_outcome(2, "put it after `--`");
    directory.run("check").assert_outcome(2, "name a server");
}

#[test]
fn run_without_passed_checks_exits_3() {
    TestDirectory::new()
        .run("check --only 'sse/*' -- FIXTURE --revision 2025-11-25")
        .assert_outcome(3, "no check passed");
}

#[test]
fn declined_revision_fails_only_if_requested() {
    let directory = TestDirectory::new();
    directory
        .run("check --only ping/is-answered -- FIXTURE --revision 2025-06-18")
        .assert_outcome(
            0,
            "accepted 2025-06-18; declined 2024-11-05, 2025-03-26, 2025-11-25, 2026-07-28",
        );
    for revision in ["2024-11-05", "2026-07-28"] {
        let command_line = format!(
            "check --revision {revision} --only ping/is-answered -- FIXTURE --revision 2025-06-18"
        );
        directory
            .run(&command_line)
            .assert_outcome(1, "lifecycle/requested-revision");
    }
}

#[test]
fn a_tool_that_may_have_side_effects_is_never_called() {
    TestDirectory::new()
        .run("check --strict -- FIXTURE --fault exits-on-any-write")
        .assert_outcome(0, "not called: save-note");
}

#[test]
fn a_named_tool_is_called_exactly_once_in_a_cell() {
    let directory = TestDirectory::new();
    directory
        .run(&format!(
            "check {NEWEST_LEGACY} --call-tool save-note -- FIXTURE --fault exits-on-any-write"
        ))
        .assert_outcome(1, "save-note");
    for revision in ["2024-11-05", "2026-07-28"] {
        let fixture = HttpFixture::start("--fault exits-on-second-write");
        directory
            .run(&format!(
                "check --revision {revision} --strict --call-tool save-note {}",
                fixture.url
            ))
            .assert_outcome(0, "PASSED");
    }
}

#[test]
fn read_only_hints_also_apply_in_the_oldest_revision() {
    TestDirectory::new()
        .run("check --revision 2024-11-05 -- FIXTURE --fault image-is-a-data-uri")
        .assert_outcome(1, "content/base64");
}

#[test]
fn conflict_with_a_concurrent_instance_is_not_a_failure() {
    let directory = TestDirectory::new();
    directory
        .run("check --strict -- FIXTURE --fault holds-a-lock")
        .assert_outcome(0, "connections were opened one at a time");
    directory
        .run("check --strict --revision 2026-07-28 -- FIXTURE --fault holds-a-lock")
        .assert_outcome(0, "PASSED");

    let sequential_run = directory
        .run(&format!(
            "check --strict --jobs 1 {NEWEST_LEGACY} -- FIXTURE --fault holds-a-lock"
        ))
        .assert_outcome(0, "PASSED");
    assert!(!sequential_run.text.contains("one at a time"));
}

#[test]
fn rerun_command_reproduces_only_that_failure() {
    let directory = TestDirectory::new();
    directory
        .run("check --json report.json -- FIXTURE --fault version-error-is-generic")
        .assert_outcome(1, "FAILED");
    let rerun_command = directory.read_results("failed")[0]["failure"]["rerun"]
        .as_str()
        .unwrap()
        .replacen("mcproof ", "", 1);
    directory
        .run(&rerun_command)
        .assert_outcome(1, "FAILED: 0 passed, 1 failed\n");
}

#[test]
fn defect_in_a_repeated_large_result_is_found_in_each_revision() {
    let directory = TestDirectory::new();
    let command_line = "check --revision 2025-06-18 --revision 2025-11-25 --only 'content/*' \
                        --json report.json -- FIXTURE";
    directory
        .run(&format!(
            "{command_line} --fault large-result-hides-a-bad-block"
        ))
        .assert_outcome(1, "content[1]");
    assert_eq!(directory.read_results("failed").len(), 2);
}
