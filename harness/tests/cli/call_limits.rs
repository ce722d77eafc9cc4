//! Tests the limits on the number of tool calls that `check` makes, and `--dry-run`.

use serde_json::Value;

use crate::TestDirectory;

/// Runs the fixture, and appends everything that it receives to `requests.jsonl`.
const LOGGED_FIXTURE: &str = r#"sh -c 'tee -a requests.jsonl | "$@"' sh FIXTURE"#;

/// Runs `check` with one connection at a time. Returns its output, and the `params` of each tool
/// call that it made.
fn record_calls(flags: &str, fixture_flags: &str) -> (String, Vec<Value>) {
    let directory = TestDirectory::new();
    let run = directory
        .run(&format!(
            "check --jobs 1 {flags} -- {LOGGED_FIXTURE} {fixture_flags}"
        ))
        .assert_outcome(0, "");
    let log =
        String::from_utf8_lossy_owned(std::fs::read(directory.path("requests.jsonl")).unwrap());
    let requests = log
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let calls = requests.filter(|request| request["method"] == "tools/call");
    (
        run.text,
        calls.map(|request| request["params"].clone()).collect(),
    )
}

#[test]
fn an_exhausted_call_budget_gives_partial_coverage_and_no_failure() {
    for max_calls in [0, 7] {
        let (output, calls) = record_calls(&format!("--max-calls {max_calls}"), "");
        assert_eq!(calls.len(), max_calls);
        assert!(output.contains("--max-calls"), "{output}");
    }
}

#[test]
fn an_argument_probe_is_sent_once_unless_the_run_is_exhaustive() {
    for (flags, expected_count) in [("", 1), ("--exhaustive", 5)] {
        let (_, calls) = record_calls(flags, "");
        let probes = calls
            .iter()
            .filter(|call| call["arguments"]["units"] == "mcproof-not-a-choice");
        assert_eq!(probes.count(), expected_count);
    }
}

#[test]
fn valid_calls_stop_after_ten_authentication_errors() {
    let (output, calls) = record_calls("--skip 'tasks/*'", "--fault every-call-is-unauthorized");
    let valid_calls = calls
        .iter()
        .filter(|call| call["_meta"]["progressToken"].is_string());
    assert_eq!(valid_calls.count(), 10);
    assert!(
        output.contains("10 authentication or quota errors"),
        "{output}"
    );
}

#[test]
fn a_dry_run_shows_the_calls_and_makes_none() {
    let (output, calls) = record_calls("--dry-run", "");
    assert_eq!(calls, Vec::<Value>::new());
    let (called, not_called) = output.split_once("Would not call").unwrap();
    assert!(
        called.contains(r#"add {"a":1,"b":1}"#) && called.contains("invalid probe"),
        "{output}"
    );
    assert!(
        not_called.contains("save-note") && !called.contains("save-note"),
        "{output}"
    );
}

#[test]
fn a_baseline_of_an_exhaustive_run_is_valid_for_a_default_run() {
    let directory = TestDirectory::new();
    let fixture = "-- FIXTURE --fault ignores-missing-argument";
    directory
        .run(&format!(
            "check --exhaustive --baseline known.yaml --update-baseline {fixture}"
        ))
        .assert_outcome(0, "");
    let baseline = directory.read("known.yaml");
    assert!(baseline.contains("2024-11-05"));

    directory
        .run(&format!(
            "check --baseline known.yaml --update-baseline {fixture}"
        ))
        .assert_outcome(0, "");
    assert_eq!(directory.read("known.yaml"), baseline);
    directory
        .run(&format!(
            "check --max-calls 1 --baseline known.yaml {fixture}"
        ))
        .assert_outcome(0, "");
    directory
        .run("check --baseline known.yaml -- FIXTURE")
        .assert_outcome(1, "no longer fails");
}
