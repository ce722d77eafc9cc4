//! The scoring of saved observations, and the server of the corpus. `matrices/hosts.yaml` runs the
//! real hosts.

use serde_json::{Value, json};

use super::{CommandOutput, NEWEST_LEGACY, PROGRAM, TestDirectory};

const PROFILE: &str = "
format: 1
id: example
name: Example
version: 1.0.0
revision: 2025-11-25
rules:
  - cause: invalid-definition
    when: {member: {at: /title, matches: {$type: number}}}
    effect: dropped
    reason: Drops a tool whose title is a number.
    evidence: run
    source: example
";
const PREDICTED_DROP_TITLE: i32 = 1;

/// Returns the observation of a tool that the host dropped.
fn build_dropped_group(title: impl Into<Value>) -> Value {
    let tool = json!({"name": "a", "title": title.into(), "inputSchema": {"type": "object"}});
    let result = json!({"content": [{"type": "text", "text": "b"}]});
    let case = json!({"id": "q1", "group": 0, "tool": tool, "arguments": {}, "result": result});
    json!({"behaviour": "ordinary", "is_list_lost": false, "tools": [{"case": case}]})
}

fn build_kept_group(title: impl Into<Value>, delivery: Option<&str>) -> Value {
    let mut group = build_dropped_group(title);
    group["tools"][0]["shown_name"] = "a".into();
    group["tools"][0]["result"] = json!({"parts": {"/content/0": delivery}});
    group
}

/// Scores `group`, one correctly predicted tool and `unobserved_cases`.
fn score_group(group: Value, unobserved_cases: &[Value]) -> CommandOutput {
    let observations = json!({
        "host": "example",
        "version": "1.0.0",
        "seed": 3,
        "groups": [group, build_kept_group("A", Some("whole"))],
        "unobserved_cases": unobserved_cases,
    });
    let directory = TestDirectory::new();
    directory.write("example.json", observations.to_string());
    directory.write("example.yaml", PROFILE);
    directory.run("host-accuracy example --host-profile example.yaml --load .")
}

#[test]
fn correct_predictions_pass() {
    score_group(build_dropped_group(PREDICTED_DROP_TITLE), &[]).assert_outcome(
        0,
        "| example 1.0.0 | 3 | 1 of 1 (100.0%) | 0 of 1 (0.0%) | 1 of 1 (100.0%) | 0 | 0 | 0 |",
    );
}

#[test]
fn each_kind_of_mismatch_fails() {
    let mut lost_list = build_dropped_group(PREDICTED_DROP_TITLE);
    lost_list["is_list_lost"] = true.into();

    for (group, expected_text) in [
        (
            build_dropped_group("A"),
            "q1: predicted Kept, observed Dropped",
        ),
        (lost_list, "q1: predicted Dropped, observed ListLost"),
        (
            build_kept_group(PREDICTED_DROP_TITLE, Some("whole")),
            "q1: predicted Dropped, observed Kept",
        ),
        (
            build_kept_group("A", Some("dropped")),
            "q1: /content/0: predicted Whole, observed Dropped",
        ),
    ] {
        score_group(group, &[]).assert_outcome(1, expected_text);
    }
}

#[test]
fn what_was_not_observed_is_not_correct() {
    score_group(build_kept_group("A", None), &[])
        .assert_outcome(0, "| 1 of 1 (100.0%) | 1 | 0 | 0 |");

    let unobserved_case = json!({"id": "q2", "cause": "the host crashed"});
    score_group(build_kept_group("A", Some("whole")), &[unobserved_case])
        .assert_outcome(1, "did not run: the host crashed");
}

#[test]
fn the_corpus_server_paginates() {
    let directory = TestDirectory::new();
    let cases = ["first", "second", "third"]
        .map(|name| json!({"tool": {"name": name, "inputSchema": {"type": "object"}}}));
    directory.write("cases.json", json!(cases).to_string());

    let server = format!("'{PROGRAM}' fixture-corpus serve cases.json --page-size 2");
    directory
        .run(&format!(
            "check {NEWEST_LEGACY} --host zed --only 'host/*' -- {server}"
        ))
        .assert_outcome(1, "third");
}

#[test]
fn a_matrix_with_an_unknown_host_is_invalid() {
    let directory = TestDirectory::new();
    directory.write(
        "matrix.yaml",
        "format: 1\ntargets: [{name: a, host: {id: codx, test: profile}}]",
    );
    directory
        .run("certify matrix.yaml")
        .assert_outcome(2, "codex");
}
