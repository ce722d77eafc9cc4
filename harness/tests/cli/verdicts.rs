//! Slow starts, timeouts, rate limits and crashes cause no false pass or false failure, and are
//! reported with their cause.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{HttpFixture, NEWEST_LEGACY, TestDirectory};

/// Starts the fixture after a delay that is longer than `SHORT_TIMEOUT`, and shorter than the
/// startup timeout.
const SLOW_FIXTURE: &str = r#"sh -c 'sleep 1.3; exec "$@"' sh FIXTURE"#;
const SHORT_TIMEOUT: &str = "--timeout 1s";

fn get_failed_checks(directory: &TestDirectory) -> BTreeSet<String> {
    directory
        .read_results("failed")
        .iter()
        .map(|result| result["check"].as_str().unwrap().to_owned())
        .collect()
}

/// Runs `mcproof check`, and asserts that only `check` fails. Returns its result from the newest
/// revision in which it failed.
#[track_caller]
fn expect_one_failure(arguments: &str, exit_code: i32, check: &str) -> Value {
    let directory = TestDirectory::new();
    directory
        .run(&format!("check --json report.json {arguments}"))
        .assert_outcome(exit_code, "");
    assert_eq!(
        get_failed_checks(&directory),
        BTreeSet::from([check.to_owned()])
    );
    directory.read_results("failed").pop().unwrap()
}

#[track_caller]
fn expect_inconclusive(arguments: &str, cause: &str) {
    let directory = TestDirectory::new();
    directory
        .run(&format!("check --json report.json {arguments}"))
        .assert_outcome(3, "");
    assert!(
        directory
            .read_results("blocked")
            .iter()
            .any(|result| result["cause"] == cause),
        "no cause {cause}"
    );
    assert!(
        directory
            .read_results("failed")
            .iter()
            .all(|result| result["level"] != "must")
    );
}

fn get_traffic(result: &Value) -> String {
    result["failure"]["findings"][0]["traffic"].to_string()
}

#[test]
fn a_slow_start_does_not_decline_the_stateless_revision() {
    let directory = TestDirectory::new();
    directory
        .run(&format!(
            "check {SHORT_TIMEOUT} --only discovery/is-answered --json report.json -- \
             {SLOW_FIXTURE}"
        ))
        .assert_outcome(0, "");
    assert_eq!(directory.read_results("passed").len(), 1);

    directory
        .run(&format!("lock {SHORT_TIMEOUT} -- {SLOW_FIXTURE}"))
        .assert_outcome(0, "");
    assert!(directory.read("mcp.lock.json").contains("2026-07-28"));
    directory
        .run(&format!("drift {SHORT_TIMEOUT} --strict -- {SLOW_FIXTURE}"))
        .assert_outcome(0, "");

    directory.write(
        "t.yaml",
        "applies: {revisions: modern}\nsteps: [{call: fail, expect: {succeeded: true}}]",
    );
    directory
        .run(&format!("test t.yaml {SHORT_TIMEOUT} -- {SLOW_FIXTURE}"))
        .assert_outcome(1, "");
}

#[test]
fn a_first_start_that_times_out_is_repeated() {
    let directory = TestDirectory::new();
    let server = r#"sh -c 'mkdir started 2>/dev/null && exec sleep 60; exec "$@"' sh FIXTURE"#;
    directory
        .run(&format!("lock {SHORT_TIMEOUT} -- {server}"))
        .assert_outcome(0, "");
    assert!(
        ["2025-11-25", "2026-07-28"]
            .iter()
            .all(|revision| directory.read("mcp.lock.json").contains(revision))
    );
}

#[test]
fn starts_that_keep_timing_out_block_their_revisions() {
    let server = r#"sh -c 'mkdir started 2>/dev/null || exec sleep 60; exec "$@"' sh FIXTURE"#;
    let directory = TestDirectory::new();
    directory
        .run(&format!(
            "lock {SHORT_TIMEOUT} --json report.json -- {server}"
        ))
        .assert_outcome(3, "");
    assert!(
        !directory.read("report.json").contains("declined")
            && !directory.path("mcp.lock.json").exists()
    );
}

#[test]
fn a_server_that_ignores_discovery_and_answers_initialize_declines_the_revision() {
    let directory = TestDirectory::new();
    directory
        .run(&format!(
            "lock {SHORT_TIMEOUT} --json report.json -- FIXTURE --fault ignores-discovery"
        ))
        .assert_outcome(0, "");
    assert!(
        directory
            .read("report.json")
            .contains("ignores server/discover")
    );
}

#[test]
fn a_legacy_server_that_exits_on_discovery_fails_and_can_still_be_locked() {
    expect_one_failure(
        "-- FIXTURE --fault exits-on-discovery",
        1,
        "lifecycle/survives-discovery",
    );
    TestDirectory::new()
        .run("lock -- FIXTURE --fault exits-on-discovery")
        .assert_outcome(0, "");
}

#[test]
fn a_rate_limited_request_is_retried_after_the_delay() {
    let server = HttpFixture::start("--fault limits-rate-briefly");
    let arguments = format!("{NEWEST_LEGACY} {SHORT_TIMEOUT} {}", server.url);
    expect_one_failure(&arguments, 1, "http/foreign-origin-is-refused");

    let server = HttpFixture::start("--fault limits-rate-briefly");
    let directory = TestDirectory::new();
    directory.write("rows.csv", "text\na\nb\nc\nd\n");
    directory.write(
        "t.yaml",
        "table: rows.csv\nsteps: [{call: echo, arguments: {text: '${row.text}'}, within: 900ms}]",
    );
    directory
        .run(&format!(
            "test t.yaml {SHORT_TIMEOUT} --json report.json {}",
            server.url
        ))
        .assert_outcome(0, "");
    assert_eq!(directory.read_results("passed").len(), 4);
}

#[test]
fn a_rate_limit_that_outlasts_the_run_is_inconclusive() {
    let server = HttpFixture::start("--fault limits-rate-for-an-hour");
    expect_inconclusive(&server.url, "rate-limited");

    let server = HttpFixture::start("--fault limits-rate-for-an-hour");
    let directory = TestDirectory::new();
    directory.write(
        "rows.csv",
        (0..50).fold("text\n".to_owned(), |rows, index| {
            format!("{rows}row {index}\n")
        }),
    );
    directory.write(
        "t.yaml",
        "table: rows.csv\nsteps: [{call: echo, arguments: {text: '${row.text}'}}]",
    );
    directory
        .run(&format!("test t.yaml --json report.json {}", server.url))
        .assert_outcome(3, "rate limit");
}

#[test]
fn a_server_whose_tools_all_hang_or_break_is_inconclusive() {
    let arguments =
        format!("{NEWEST_LEGACY} {SHORT_TIMEOUT} --only tools/call-is-answered --strict");
    expect_inconclusive(
        &format!("{arguments} -- FIXTURE --fault every-call-hangs"),
        "timeout",
    );
    expect_inconclusive(
        "--skip 'tasks/*' -- FIXTURE --fault every-call-is-an-internal-error",
        "internal-error",
    );
}

#[test]
fn an_unresponsive_tool_fails_only_the_check_for_call_responses() {
    for fault in ["one-tool-takes-stdin", "one-tool-answers-and-takes-stdin"] {
        let result = expect_one_failure(
            &format!("{SHORT_TIMEOUT} -- FIXTURE --fault {fault}"),
            1,
            "tools/call-is-answered",
        );
        assert_eq!(result["failure"]["findings"][0]["subject"], "media");
    }
}

#[test]
fn a_tool_that_is_only_slower_than_the_timeout_passes() {
    let directory = TestDirectory::new();
    directory.write("hints.yaml", "tools: {wait: {arguments: {ms: 1500}}}");
    directory
        .run(&format!(
            "check {SHORT_TIMEOUT} --hints hints.yaml --json report.json -- FIXTURE"
        ))
        .assert_outcome(0, "");
    assert_eq!(
        (
            directory.read_results("failed").len(),
            directory.read_results("blocked").len()
        ),
        (0, 0)
    );
}

#[test]
fn a_timeout_that_does_not_repeat_is_no_failure() {
    let server = HttpFixture::start("--fault drops-one-ping");
    let command_line = format!(
        "check {NEWEST_LEGACY} {SHORT_TIMEOUT} --only jsonrpc/negative-id {}",
        server.url
    );
    TestDirectory::new()
        .run(&command_line)
        .assert_outcome(0, "PASSED");
}

#[test]
fn a_server_whose_calls_all_fail_gets_a_warning_and_fails_under_strict() {
    let arguments =
        "--only 'tools/some-*' --only 'tools/call-is-*' -- FIXTURE --fault every-call-is-an-error";
    TestDirectory::new()
        .run(&format!("check {arguments}"))
        .assert_outcome(0, "0 of 13");
    expect_one_failure(
        &format!("--strict {arguments}"),
        1,
        "tools/some-call-succeeds",
    );
}

#[test]
fn a_refused_capability_fails_and_shows_the_handshake() {
    let result = expect_one_failure(
        "-- FIXTURE --fault refuses-form-elicitation",
        1,
        "lifecycle/initialize-is-answered",
    );
    assert!(get_traffic(&result).contains("elicitation"));
}

#[test]
fn one_oversized_tool_does_not_hide_the_others() {
    let directory = TestDirectory::new();
    directory
        .run(&format!(
            "check {NEWEST_LEGACY} --json report.json -- FIXTURE --fault schema-is-nested-deeply"
        ))
        .assert_outcome(3, "");
    let [result] = &directory.read_results("failed")[..] else {
        panic!("{:?}", get_failed_checks(&directory))
    };
    assert_eq!(result["failure"]["findings"][0]["subject"], "echo");
    assert!(
        directory
            .read_results("passed")
            .iter()
            .any(|result| result["check"] == "tools/structured-content-conforms")
    );
    directory
        .run("lock -- FIXTURE --fault schema-is-nested-deeply")
        .assert_outcome(3, "echo");
}

#[test]
fn a_crash_is_a_must_failure_on_every_transport() {
    let server = HttpFixture::start("--fault exits-on-unknown-prompt");
    let result = expect_one_failure(
        &format!("--jobs 1 {}", server.url),
        1,
        "prompts/unknown-name",
    );
    assert_eq!(result["level"], "must");

    let exits_late =
        r#"sh -c '"$@"; exec >&-; sleep 1.5' sh FIXTURE --fault exits-on-unknown-prompt"#;
    let result = expect_one_failure(
        &format!("{NEWEST_LEGACY} --only prompts/unknown-name -- {exits_late}"),
        1,
        "prompts/unknown-name",
    );
    assert_eq!(result["level"], "must");
}

#[test]
fn a_crash_on_input_that_no_stdio_client_may_send_is_a_warning() {
    let arguments = format!("{NEWEST_LEGACY} -- FIXTURE --fault exits-on-bad-json");
    assert_eq!(
        expect_one_failure(&arguments, 0, "jsonrpc/survives-invalid-json")["level"],
        "should"
    );

    let arguments = format!(
        "{NEWEST_LEGACY} --only logging/message-shape -- FIXTURE --fault logs-badly-on-bad-json"
    );
    let directory = TestDirectory::new();
    directory
        .run(&format!(
            "check --only ping/is-answered --json report.json {arguments}"
        ))
        .assert_outcome(0, "");
    assert_eq!(directory.read_results("failed")[0]["level"], "should");

    let server = HttpFixture::start("--fault exits-on-bad-json");
    expect_one_failure(
        &format!("{NEWEST_LEGACY} --jobs 1 {}", server.url),
        1,
        "jsonrpc/survives-invalid-json",
    );
}

#[test]
fn a_refused_second_session_is_the_only_failure() {
    let server = HttpFixture::start("--fault refuses-second-session");
    expect_one_failure(&server.url, 1, "http/second-session-is-accepted");
}

#[test]
fn an_outage_after_a_delete_is_reported_with_that_cause() {
    let server = HttpFixture::start("--fault fails-after-delete-during-call");
    let result = expect_one_failure(
        &format!("{SHORT_TIMEOUT} {}", server.url),
        1,
        "lifecycle/keeps-serving",
    );
    assert!(
        result["message"]
            .as_str()
            .unwrap()
            .contains("DELETE during a running call")
    );
    assert!(get_traffic(&result).contains("media"));
}

#[test]
fn an_outage_after_an_unknown_method_is_reported_with_that_cause() {
    let server = HttpFixture::start("--fault fails-after-unknown-method");
    let result = expect_one_failure(&server.url, 1, "lifecycle/keeps-serving");
    assert!(get_traffic(&result).contains("mcproof/no-such-method"));
}

#[test]
fn a_refused_trailing_space_has_its_own_fix() {
    let arguments = format!("{NEWEST_LEGACY} -- FIXTURE --fault rejects-trailing-space");
    let result = expect_one_failure(&arguments, 1, "encoding/accepts-spacing-and-order");
    assert!(
        result["failure"]["fix"]
            .as_str()
            .unwrap()
            .contains("trailing space")
    );
}

#[test]
fn the_traffic_of_a_failure_includes_its_setup_steps() {
    let server = HttpFixture::start("--fault ended-session-gets-400");
    let result = expect_one_failure(
        &format!("--only http/ended-session-gets-404 {}", server.url),
        1,
        "http/ended-session-gets-404",
    );
    assert!(get_traffic(&result).contains("DELETE"));
}

#[test]
fn an_error_that_lists_the_supported_versions_is_a_valid_answer_to_a_future_version() {
    let command_line = "check --strict --only 'lifecycle/*' -- FIXTURE --fault \
                        lists-supported-versions-in-an-error";
    TestDirectory::new()
        .run(command_line)
        .assert_outcome(0, "PASSED");
}

#[test]
fn a_traffic_assertion_substitutes_the_revision_inside_an_array() {
    let directory = TestDirectory::new();
    let watch = r#"{of: [hello], at: result.protocolVersion, expect: {$any: ["${revision}"]}}"#;
    directory.write(
        "checks.yaml",
        format!("- {{id: own/version, title: The version is echoed, watch: {watch}}}"),
    );
    let target = "{name: f, fixture: [], transports: [stdio], revisions: [2025-06-18], scenarios: \
                  [checks.yaml], only: [own/*]}";
    directory.write("matrix.yaml", format!("targets: [{target}]"));
    directory
        .run("certify matrix.yaml")
        .assert_outcome(0, "PASSED");
}
