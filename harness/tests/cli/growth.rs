//! Tests the growth phase of `mcproof fuzz`. `--time` is so long that each run ends by its counts.

use serde_json::Value;

use crate::{HttpFixture, TestDirectory};

/// Returns the growth results that have `outcome`.
fn read_growth_results(directory: &TestDirectory, outcome: &str) -> Vec<Value> {
    let mut results = directory.read_results(outcome);
    results.retain(|result| result["check"].as_str().unwrap().ends_with("-growth"));
    results
}

fn run_fuzz(arguments: &str, expected_exit_code: i32) -> TestDirectory {
    let directory = TestDirectory::new();
    let flags = "--seed 1 --cases 8 --time 1h --tool echo --json report.json";
    directory
        .run(&format!("fuzz {flags} {arguments}"))
        .assert_outcome(expected_exit_code, "");
    directory
}

/// Asserts that the only leak is of `check_id` in `subject`, and that it is described with
/// `expected_text`. Returns the command that repeats it.
#[track_caller]
fn assert_leak(arguments: &str, check_id: &str, subject: &str, expected_text: &str) -> String {
    let results = read_growth_results(&run_fuzz(arguments, 1), "failed");
    assert_eq!(results.len(), 1, "{results:#?}");
    assert_eq!(results[0]["check"], check_id);

    let failure = &results[0]["failure"];
    let findings = failure["findings"].as_array().unwrap();
    assert_eq!(findings.len(), 1, "{findings:#?}");
    assert_eq!(findings[0]["subject"], subject);
    let observed = findings[0]["observed"].as_str().unwrap();
    assert!(observed.contains(expected_text), "{observed}");
    failure["rerun"].as_str().unwrap().into()
}

#[test]
#[ignore = "needs an idle machine; `.ci/full growth` runs it"]
fn a_leak_in_a_tool_is_reported_once_with_its_resource_and_rate() {
    for (resource, expected_text) in [
        ("memory", "KiB more for each call ("),
        ("descriptor", "1 descriptor more for each call ("),
        ("thread", "1 thread more for each call ("),
        ("process", "1 process more for each call ("),
    ] {
        let arguments = format!("-- FIXTURE --fault leaks-{resource}-per-call");
        let check_id = format!("fuzz/{resource}-growth");
        let rerun_command = assert_leak(&arguments, &check_id, "echo", expected_text);
        assert!(rerun_command.contains("--tool echo"), "{rerun_command}");
    }
}

#[test]
#[ignore = "needs an idle machine; `.ci/full growth` runs it"]
fn the_loop_stops_a_leaking_tool_and_the_rerun_command_selects_it() {
    let directory = TestDirectory::new();
    let server = HttpFixture::start("--fault leaks-descriptor-per-call");
    directory.write("hints.yaml", "tools: {wait: {safe: false}}");

    let flags = "--seed 1 --cases 3000 --time 1h --hints hints.yaml";
    directory
        .run(&format!("fuzz {flags} {}", server.url))
        .assert_outcome(1, "mcproof fuzz --tool=echo --seed 1")
        .assert_outcome(1, "resource usage keeps growing");
}

#[test]
#[ignore = "needs an idle machine; `.ci/full growth` runs it"]
fn a_leak_is_attributed_to_the_requests_that_cause_it() {
    assert_leak(
        "-- FIXTURE --fault caches-without-limit",
        "fuzz/memory-growth",
        "echo",
        "each call with new arguments",
    );
    assert_leak(
        "-- FIXTURE --fault leaks-descriptor-on-error",
        "fuzz/descriptor-growth",
        "echo",
        "each call with invalid arguments",
    );
    assert_leak(
        "-- FIXTURE --fault leaks-descriptor-per-request",
        "fuzz/descriptor-growth",
        "every request",
        "each ping request",
    );
}

#[test]
#[ignore = "needs an idle machine; `.ci/full growth` runs it"]
fn a_leak_per_session_is_found_in_the_process_that_owns_the_port() {
    for (fault, check_id) in [
        ("leaks-memory-per-session", "fuzz/memory-growth"),
        ("leaks-zombie-per-session", "fuzz/process-growth"),
    ] {
        let server = HttpFixture::start(&format!("--fault {fault}"));
        assert_leak(&server.url, check_id, "sessions", "session that has ended");
    }
}

#[test]
#[ignore = "needs an idle machine; `.ci/full growth` runs it"]
fn a_bounded_cache_a_pool_and_a_sawtooth_are_no_leaks() {
    for fault in [
        "fills-bounded-cache",
        "fills-descriptor-pool",
        "collects-garbage-late",
    ] {
        let directory = run_fuzz(&format!("-- FIXTURE --fault {fault}"), 0);
        let failures = read_growth_results(&directory, "failed");
        assert!(failures.is_empty(), "{fault}: {failures:#?}");
    }
}

#[test]
#[ignore = "needs an idle machine; `.ci/full growth` runs it"]
fn the_good_fixture_passes_every_growth_check() {
    let directory = run_fuzz("-- FIXTURE", 0);
    assert_eq!(read_growth_results(&directory, "passed").len(), 4);
}

#[test]
fn growth_is_blocked_when_max_calls_leaves_no_calls() {
    let directory = run_fuzz("--max-calls 8 -- FIXTURE", 0);
    let results = read_growth_results(&directory, "blocked");
    assert_eq!(results.len(), 4);
    assert!(
        results[0]["message"]
            .as_str()
            .unwrap()
            .contains("--max-calls")
    );
}
