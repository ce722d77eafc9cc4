//! Tests the errors in a user's host profile, and the built-in profiles that no real host verifies.

use mcproof::hosts::profile::{Evidence, Profile, iter_causes};
use mcproof::hosts::{ProfileSet, ServerSnapshot, predict};
use serde_json::{Value, json};

use crate::TestDirectory;

const PROFILE: &str = "\
format: 1
id: acme
name: Acme
version: 1.0
rules:
  - cause: long-name
    when: {name-over: 3}
    effect: dropped
    reason: Drops a long name.
    evidence: run
";

#[track_caller]
fn assert_profile_is_rejected(text: &str, expected_line: usize, expected_cause: &str) {
    let directory = TestDirectory::new();
    directory.write("acme.yaml", text);
    directory
        .run("check --host-profile acme.yaml -- FIXTURE")
        .assert_outcome(2, &format!("acme.yaml:{expected_line}:"))
        .assert_outcome(2, expected_cause);
}

#[test]
fn a_mistake_is_reported_with_its_line_and_cause() {
    for (original, mistake, expected_line, expected_cause) in [
        ("id: acme", "id: Acme", 2, "lower-case"),
        ("1.0", "1.0\nnames: {prefix: '{name}_'}", 5, "`{server}`"),
        ("long-name", "long-names", 6, "did you mean `long-name`?"),
        ("long-name", "long-text", 6, "effect is `altered`"),
        ("name-over", "name_over", 7, "did you mean `name-over`?"),
        (
            "name-over: 3",
            "name-not-matching: '('",
            7,
            "unclosed group",
        ),
        ("name-over: 3", "block: {$regx: a}", 7, "unknown operator"),
        ("name-over: 3", "member: {at: a, matches: 1}", 7, "pointer"),
        ("{name-over: 3}", "name-over", 7, "needs a value"),
        ("name-over: 3", "renamed: true", 7, "takes no value"),
        (
            "name-over: 3",
            "name-over: 3, renamed: 1",
            7,
            "exactly one key",
        ),
        ("name-over: 3", "name-over: -3", 7, "whole number"),
        (
            "name-over: 3",
            r#"name-not-matching: "\w""#,
            7,
            "single quotes",
        ),
        (
            "name-over: 3",
            "schema: {keywords: [minimun]}",
            7,
            "did you mean `minimum`?",
        ),
        ("Drops a long name.", "''", 9, "must not be empty"),
        ("dropped", "droped", 8, "did you mean `dropped`?"),
        ("reason:", "reasons:", 9, "did you mean `reason`?"),
    ] {
        let text = PROFILE.replace(original, mistake);
        assert_profile_is_rejected(&text, expected_line, expected_cause);
    }
}

#[test]
fn an_oversized_pattern_is_rejected() {
    let build_list =
        |item: &str, count: usize| format!("block: {{$any: [{}]}}", vec![item; count].join(", "));
    for (condition, expected_cause) in [
        (
            format!("name-not-matching: {}", "a".repeat(5000)),
            "4096 bytes",
        ),
        (
            "name-not-matching: '((a{1000}){1000}){1000}'".into(),
            "size limit",
        ),
        (build_list("{$regex: a}", 65), "64 regular expressions"),
        (build_list("a", 20_000), "20000 nodes"),
    ] {
        let text = PROFILE.replace("name-over: 3", &condition);
        assert_profile_is_rejected(&text, 7, expected_cause);
    }
}

/// Returns the names that are listed in the error for the unknown key or word in the profile `text`.
fn list_expected_names(text: &str) -> Vec<String> {
    let error = serde_json::from_str::<Profile>(text)
        .unwrap_err()
        .to_string();
    let (_, names) = error.split_once("expected").unwrap();
    names
        .split('`')
        .skip(1)
        .step_by(2)
        .map(String::from)
        .collect()
}

#[test]
fn the_reference_page_names_each_key_condition_edit_and_cause() {
    let mut names: Vec<_> = iter_causes().map(|cause| cause.id.clone()).collect();
    for text in [
        r#"{"?": 0}"#,
        r#"{"names": {"?": 0}}"#,
        r#"{"client": {"?": 0}}"#,
        r#"{"rules": [{"?": 0}]}"#,
        r#"{"rules": [{"when": "?"}]}"#,
        r#"{"rules": [{"when": {"schema": {"?": 0}}}]}"#,
        r#"{"rules": [{"edit": "?"}]}"#,
    ] {
        let expected_names = list_expected_names(text);
        assert!(expected_names.len() >= 2, "{text}");
        names.extend(expected_names);
    }

    let page = include_str!("../../../docs/host-profiles.md");
    names.retain(|name| {
        !page.contains(&format!("`{name}`")) && !page.contains(&format!("`{name}:"))
    });
    assert_eq!(names, [""; 0], "add these to docs/host-profiles.md");
}

/// Returns `HOST CAUSE` for each loss of `tool` in the profiles that no run supports.
fn list_losses(tool: &Value, is_opt_in: bool) -> Vec<String> {
    let profiles: Vec<_> = ProfileSet::get_embedded()
        .iter()
        .filter(|profile| profile.get_evidence() != Evidence::Run && profile.opt_in == is_opt_in)
        .cloned()
        .collect();

    let mut losses = Vec::new();
    for prediction in predict(&profiles, &ServerSnapshot::from_definitions("s", [tool])) {
        for finding in &prediction.tools[0].findings {
            if finding.is_loss {
                let host = &prediction.profile.id;
                losses.push(format!("{host} {}", finding.rule.cause.id));
            }
        }
    }
    losses.sort();
    losses.dedup();
    losses
}

fn build_tool(properties: Value) -> Value {
    json!({"name": "find", "inputSchema": {"type": "object", "properties": properties}})
}

#[test]
fn each_reported_defect_is_a_loss_in_its_hosts() {
    let mut long_name = build_tool(json!({}));
    long_name["name"] = "a".repeat(59).into();
    let mut empty_description = build_tool(json!({}));
    empty_description["description"] = "".into();

    for (tool, expected) in [
        (
            build_tool(json!({"state": {"enum": ["open", ""]}})),
            &["gemini-api enum-value"][..],
        ),
        (
            build_tool(json!({"filter[search]": {"type": "string"}})),
            &["anthropic-api property-name"],
        ),
        (
            json!({"name": "find", "inputSchema": {"type": "object"}}),
            &["openai-api missing-properties"],
        ),
        (
            build_tool(json!({"email": {"type": "string", "pattern": r"^(?!\.).+@.+$"}})),
            &["openai-api pattern-syntax"],
        ),
        (
            build_tool(json!({"point": {"type": "array", "prefixItems": [{}, {}]}})),
            &[
                "openai-api array-without-items",
                "vscode array-without-items",
            ],
        ),
        (long_name, &["cursor long-name"]),
        (empty_description, &["bedrock-api empty-description"]),
    ] {
        assert_eq!(list_losses(&tool, false), expected, "{tool}");
    }
}

#[test]
fn an_ordinary_generated_schema_is_lost_only_in_opt_in_profiles() {
    let dialect = "http://json-schema.org/draft-07/schema#";
    let mut tool = build_tool(json!({
        "limit": {"type": ["integer", "null"], "exclusiveMinimum": 0},
        "kind": {"const": "issue"},
        "priority": {"enum": [1, 2, 3]},
        "key": {"type": "string", "pattern": r"^\(?=?(?<key>[A-Z]+)(?:-\d+)?$"},
    }));
    tool["inputSchema"]["$schema"] = dialect.into();
    tool["outputSchema"] = json!({"$schema": dialect, "type": "object"});

    assert_eq!(list_losses(&tool, false), [""; 0]);
    assert_eq!(
        list_losses(&tool, true),
        [
            "anthropic-api-strict unsupported-keyword",
            "claude-desktop-2026-09 output-schema",
            "gemini-api-parameters enum-value",
            "gemini-api-parameters unsupported-keyword",
            "openai-api-strict unsupported-keyword",
        ]
    );
}
