//! How `check` and `drift` report the tools and results that hosts lose, and how `--host` makes
//! those losses fail a run.

use serde_json::{Value, json};

use crate::{NEWEST_LEGACY, TestDirectory};

const BRACKETS: &str = "-- FIXTURE --fault property-name-has-brackets";

/// Writes the profile `ID.yaml` of a host that drops the tool `echo`.
fn write_profile(directory: &TestDirectory, id: &str, keys: &str, evidence: &str) {
    let rule = format!(
        "{{when: {{member: {{at: /name, matches: echo}}}}, effect: dropped, \
         reason: Drops echo., evidence: {evidence}}}"
    );
    directory.write(
        &format!("{id}.yaml"),
        format!("format: 1\nid: {id}\nname: Test\nversion: '1'\n{keys}\nrules: [{rule}]\n"),
    );
}

fn read_report(directory: &TestDirectory) -> Value {
    serde_json::from_str(&directory.read("report.json")).unwrap()
}

/// Returns the distinct values of `key` in the failed results of `report.json`.
fn list_failed(directory: &TestDirectory, key: &str) -> Vec<String> {
    let results = directory.read_results("failed");
    let mut values: Vec<_> = results
        .iter()
        .map(|result| result[key].as_str().unwrap().to_owned())
        .collect();
    values.sort();
    values.dedup();
    values
}

#[test]
fn a_loss_is_one_warning_with_its_tool_path_and_hosts() {
    let directory = TestDirectory::new();
    let output = directory
        .run(&format!("check --json report.json {BRACKETS}"))
        .assert_outcome(
            0,
            "WARNING host/property-name (advice): search: /inputSchema/properties/filter[search]",
        )
        .assert_outcome(
            0,
            "request rejected by anthropic-api; dropped by claude-code\n",
        );

    assert_eq!(output.text.matches("WARNING").count(), 1, "{}", output.text);
    assert_eq!(list_failed(&directory, "check"), ["host/property-name"]);
}

#[test]
fn only_the_losses_of_a_named_host_fail_the_run() {
    let directory = TestDirectory::new();
    let run = |flags: &str| directory.run(&format!("check --only 'host/*' {flags} {BRACKETS}"));

    run("--host codex").assert_outcome(0, "WARNING host/property-name");
    run("--host claude-cod").assert_outcome(2, "did you mean `claude-code`?");
    let output = run("--host claude-code --junit junit.xml")
        .assert_outcome(1, "FAILED host/property-name (advice)");
    assert_eq!(directory.read("junit.xml").matches("<failure").count(), 1);

    let (_, rerun) = output.text.split_once("rerun    mcproof ").unwrap();
    let rerun = rerun.lines().next().unwrap();
    assert!(rerun.contains("--host claude-code") && !rerun.contains("--strict"));
    directory
        .run(&rerun.replace("mcproof fixture", "FIXTURE"))
        .assert_outcome(1, "FAILED host/property-name");
}

#[test]
fn a_rule_from_reports_never_fails_the_run() {
    let directory = TestDirectory::new();
    write_profile(&directory, "rumour", "revision: 2025-11-25", "reports");
    directory
        .run("check --only 'host/*' --strict --host-profile rumour.yaml --host rumour -- FIXTURE")
        .assert_outcome(0, "WARNING host/other (advice): echo: /name")
        .assert_outcome(0, "dropped by rumour (reported)");
}

#[test]
fn an_opt_in_profile_is_judged_only_if_it_is_named() {
    let directory = TestDirectory::new();
    write_profile(&directory, "picky", "opt-in: true", "docs");
    let flags = "check --only 'host/*' --strict --host-profile picky.yaml";

    directory
        .run(&format!("{flags} -- FIXTURE"))
        .assert_outcome(0, "PASSED");
    directory
        .run(&format!("{flags} --host picky -- FIXTURE"))
        .assert_outcome(1, "FAILED host/other");
}

#[test]
fn a_host_is_judged_only_on_the_revision_that_it_negotiates() {
    let directory = TestDirectory::new();
    write_profile(&directory, "old", "revision: 2025-06-18", "run");
    let run = |flags: &str| {
        directory.run(&format!(
            "check --only host/other --host-profile old.yaml --json report.json {flags}"
        ))
    };

    for (fixture_flags, expected_revision) in [
        ("", "2025-06-18"),
        ("--revision 2024-11-05 --revision 2025-11-25", "2024-11-05"),
        (NEWEST_LEGACY, "2025-11-25"),
    ] {
        run(&format!("-- FIXTURE {fixture_flags}")).assert_outcome(0, "dropped by old");
        assert_eq!(list_failed(&directory, "revision"), [expected_revision]);
    }

    run(&format!("{NEWEST_LEGACY} -- FIXTURE"));
    assert!(directory.read_results("failed").is_empty());
    run(&format!("{NEWEST_LEGACY} --host old -- FIXTURE")).assert_outcome(1, "dropped by old");
}

#[test]
fn the_host_checks_alone_run_only_the_revisions_that_hosts_use() {
    let directory = TestDirectory::new();
    directory
        .run("check --only 'host/*' --json report.json -- FIXTURE")
        .assert_outcome(0, "PASSED");

    let report = read_report(&directory);
    let hosts = report["hosts"].as_array().unwrap();
    for cell in report["cells"].as_array().unwrap() {
        let is_used = hosts
            .iter()
            .any(|host| host["revision"] == cell["revision"]);
        assert!(is_used, "{cell}");
    }
}

#[test]
fn a_defect_that_a_specification_check_reports_gains_its_hosts() {
    let directory = TestDirectory::new();
    let run = |flags: &str| {
        directory.run(&format!(
            "check {NEWEST_LEGACY} --json report.json {flags} -- FIXTURE --fault name-has-a-space"
        ))
    };

    run("").assert_outcome(0, "request rejected by anthropic-api");
    assert_eq!(list_failed(&directory, "check"), ["tools/name-characters"]);
    run("--host anthropic-api").assert_outcome(1, "FAILED tools/name-characters (should)");
    run("--host anthropic-api --skip tools/name-characters")
        .assert_outcome(1, "FAILED host/name-characters");
}

#[test]
fn a_named_host_cannot_pass_without_the_tool_list() {
    TestDirectory::new()
        .run("check --only 'host/*' --host codex -- FIXTURE --fault tools-list-is-unknown")
        .assert_outcome(
            3,
            "codex could not be judged, since tools/list could not be read",
        );
}

#[test]
fn a_baseline_still_matches_when_a_host_is_added() {
    let directory = TestDirectory::new();
    write_profile(&directory, "first", "revision: 2025-11-25", "run");
    write_profile(&directory, "second", "revision: 2025-11-25", "run");
    let flags =
        "check --only 'host/*' --baseline known.yaml --host-profile first.yaml --host first";

    directory
        .run(&format!("{flags} --update-baseline -- FIXTURE"))
        .assert_outcome(0, "1 known failure");
    directory
        .run(&format!(
            "{flags} --host-profile second.yaml --host second -- FIXTURE"
        ))
        .assert_outcome(0, "1 known failure");
}

#[test]
fn a_report_does_not_overwrite_a_profile() {
    let directory = TestDirectory::new();
    write_profile(&directory, "mine", "", "run");
    directory
        .run("check --host-profile mine.yaml --json mine.yaml -- FIXTURE")
        .assert_outcome(2, "mine.yaml");
    assert!(directory.read("mine.yaml").starts_with("format: 1"));
}

#[test]
fn the_server_name_counts_towards_the_length_of_a_name() {
    let server_name = "s".repeat(120);
    TestDirectory::new()
        .run(&format!(
            "check --only tools/name-fits-model-apis --host claude-code \
             --server-name {server_name} -- FIXTURE"
        ))
        .assert_outcome(1, "dropped by claude-code");
}

#[test]
fn a_change_that_makes_a_host_lose_a_tool_is_breaking() {
    let directory = TestDirectory::new();
    directory
        .run("lock -- FIXTURE")
        .assert_outcome(0, "recorded");

    directory
        .run(&format!("drift --fail-on breaking {BRACKETS}"))
        .assert_outcome(
            1,
            "breaking  tool search: inputSchema.filter[search]: request rejected by \
             anthropic-api; dropped by claude-code (host/property-name)",
        );
    directory
        .run("drift -- FIXTURE --fault enum-has-an-empty-string")
        .assert_outcome(0, "tool issues: it was added");
}

#[test]
fn a_loss_that_the_lock_already_had_is_no_change() {
    let directory = TestDirectory::new();
    directory
        .run(&format!("lock {BRACKETS}"))
        .assert_outcome(0, "recorded");

    let mut lock: Value = serde_json::from_str(&directory.read("mcp.lock.json")).unwrap();
    lock["tools"]["search"]["all"]["description"] = json!("An earlier text.");
    directory.write("mcp.lock.json", lock.to_string());
    directory
        .run(&format!("drift --fail-on breaking {BRACKETS}"))
        .assert_outcome(0, "risky     tool search: description");
}

#[test]
fn a_tool_that_is_added_past_the_first_page_is_breaking() {
    let directory = TestDirectory::new();
    let paged_fixture = "-- FIXTURE --with tool-pages";
    directory
        .run(&format!("lock {paged_fixture}"))
        .assert_outcome(0, "recorded");

    directory
        .run(&format!("drift {paged_fixture}"))
        .assert_outcome(0, "PASSED");
    directory
        .run(&format!("drift {paged_fixture} --with omcp"))
        .assert_outcome(1, "(host/later-page)");
}
