//! The checks with several HTTP clients, in a run of the whole catalogue.

use serde_json::Value;

use crate::{HttpFixture, NEWEST_LEGACY, TestDirectory};

/// Checks the fixture with `fault`, and returns the only failed result.
#[track_caller]
fn find_only_failure(fault: &str) -> Value {
    let server = HttpFixture::start(&format!("--fault {fault}"));
    let directory = TestDirectory::new();
    directory
        .run(&format!(
            "check --strict --json report.json {NEWEST_LEGACY} {}",
            server.url
        ))
        .assert_outcome(1, "FAILED");

    let mut failures = directory.read_results("failed");
    let check_ids: Vec<_> = failures.iter().map(|result| &result["check"]).collect();
    assert_eq!(check_ids.len(), 1, "{fault} fails {check_ids:?}");
    failures.remove(0)
}

#[test]
fn sessions_that_end_each_other_fail_one_check() {
    let failure = find_only_failure("new-session-ends-others");

    assert_eq!(failure["check"], "sessions/old-session-survives-new-one");
}

#[test]
fn a_server_with_one_session_at_a_time_fails_one_check() {
    let failure = find_only_failure("allows-one-session");

    assert_eq!(failure["check"], "sessions/second-client-connects");
}

#[test]
fn a_misrouted_response_is_shown_with_the_traffic_of_both_clients() {
    let failure = find_only_failure("shares-request-ids");

    assert_eq!(failure["check"], "sessions/same-request-id");
    let text = failure.to_string();
    assert!(text.contains("(the first client)"), "{text}");
    assert!(text.contains("(the second client)"), "{text}");
}

#[test]
fn an_exit_after_a_disconnection_is_a_must_failure() {
    let failure = find_only_failure("exits-on-dropped-call");

    assert_eq!(failure["check"], "sessions/survives-disconnect-during-call");
    assert_eq!(failure["level"], "must");
}

#[test]
fn one_job_opens_no_second_session() {
    let server = HttpFixture::start("--fault allows-one-session");
    let directory = TestDirectory::new();

    directory
        .run(&format!(
            "check --jobs 1 --json report.json --only 'sessions/*' --only jsonrpc/unknown-method {NEWEST_LEGACY} {}",
            server.url
        ))
        .assert_outcome(0, "");

    let results = directory.read_results("not-applicable");
    let second_client = results
        .iter()
        .find(|result| result["check"] == "sessions/second-client-connects");
    let message = second_client.unwrap()["message"].as_str().unwrap();
    assert!(message.contains("--jobs is 1"), "{message}");
}

#[test]
fn a_test_cannot_name_a_client() {
    let directory = TestDirectory::new();
    directory.write("test.yaml", "steps: [{request: ping, client: second}]");

    directory
        .run("test test.yaml -- FIXTURE")
        .assert_outcome(2, "a test has one client");
}
