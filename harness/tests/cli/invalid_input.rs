//! Input that would be skipped, pass vacuously or cause a panic is rejected. An environment failure
//! is not an input error.

use serde_json::json;

#[cfg(unix)]
use crate::NEWEST_LEGACY;
use crate::TestDirectory;

#[test]
fn a_capability_that_no_revision_has_is_rejected() {
    let directory = TestDirectory::new();
    for (capability, expected_advice) in [
        ("tool", "did you mean `tools`?"),
        (
            "resources.subscription",
            "did you mean `resources.subscribe`?",
        ),
        ("tools.listChanged.x", "did you mean `tools.listChanged`?"),
        ("elicitation", "a path starts with one of: tools, prompts"),
    ] {
        let test = format!("steps: [{{request: ping}}]\napplies: {{capability: {capability}}}");
        let expected_error = format!("t.yaml:2:11: no revision has the capability `{capability}`");
        directory
            .run_test(&test, "-- FIXTURE")
            .assert_outcome(2, &expected_error)
            .assert_outcome(2, expected_advice);
    }

    let test = "
- {applies: {capability: resources.subscribe}, steps: &steps [{call: media}]}
- {applies: {capability: tasks.requests.tools.call}, steps: *steps}
- {applies: {capability: extensions.com.example/feature.option}, steps: *steps}";
    directory
        .run_test(test, "-- FIXTURE")
        .assert_outcome(0, "2 not applicable");
}

#[test]
fn a_custom_check_that_could_never_run_is_rejected_with_its_line() {
    let directory = TestDirectory::new();
    directory.write(
        "matrix.yaml",
        "targets: [{name: demo, fixture: [], scenarios: [checks.yaml]}]",
    );

    for (body, expected_error) in [
        (
            "watch: {each: frame, forbid: {}}",
            "`each: frame` matches nothing in a check of a server; use exchange",
        ),
        (
            "watch: {each: http, forbid: {}}",
            "`each: http` matches nothing",
        ),
        (
            "watch: {each: run, forbid: {}}",
            "`each: run` matches nothing",
        ),
        ("applies: {capability: tool}", "did you mean `tools`?"),
        (
            "steps: [{send: [1], id: 5, expect: {}}]",
            "`id` needs the message to be a JSON object",
        ),
    ] {
        directory.write("checks.yaml", format!("- id: own/check\n  {body}"));
        directory
            .run("certify matrix.yaml")
            .assert_outcome(2, "checks.yaml:2:")
            .assert_outcome(2, expected_error);
    }
}

#[test]
fn a_blank_cell_is_rejected_as_the_operand_of_an_operator() {
    let directory = TestDirectory::new();
    directory.write("rows.csv", "input,expected\nhello,ell\nworld,\n");
    let create_test = |pattern: &str| {
        format!(
            "table: rows.csv\nvariables: {{alias: '${{row.expected}}'}}\n\
             steps: [{{call: echo, arguments: {{text: '${{row.input}}'}}, expect: {{text: {pattern}}}}}]"
        )
    };

    for pattern in [
        "{$contains: '${row.expected}'}",
        "{$contains: '${alias}'}",
        "{$regex: '(?i)${row.expected}'}",
        "{$not: {$length: '${row.expected}'}}",
        "{$any: [{$min: '${row.expected}'}]}",
    ] {
        directory
            .run_test(&create_test(pattern), "-- FIXTURE")
            .assert_outcome(2, "rows.csv:3: column `expected` is blank")
            .assert_outcome(2, "t.yaml:3:");
    }

    // A blank cell is accepted if the operand has other text, or if the cell is a whole pattern.
    for pattern in [
        "{$contains: '${row.expected}o'}",
        "{$not: '${row.expected}'}",
    ] {
        directory
            .run_test(&create_test(pattern), "-- FIXTURE")
            .assert_outcome(0, "2 passed");
    }

    let missing_key = create_test("{$contains: '${row.expected}'}")
        .replace("rows.csv", "[{input: a, expected: a}, {input: b}]");
    directory
        .run_test(&missing_key, "-- FIXTURE")
        .assert_outcome(2, "column `expected` is blank");
}

#[test]
fn an_id_on_a_message_that_is_not_an_object_is_an_error_and_not_a_panic() {
    let directory = TestDirectory::new();
    for message in ["send: [1]", "send: 7", "send: text", "raw: '[1]'"] {
        let test = format!("steps: [{{{message}, id: 5}}]");
        directory
            .run_test(&test, "-- FIXTURE")
            .assert_outcome(2, "t.yaml:1:")
            .assert_outcome(2, "`id` needs the message to be a JSON object");
    }

    for key in ["send", "raw"] {
        let test = format!("variables: {{batch: [1]}}\nsteps: [{{{key}: '${{batch}}', id: 5}}]");
        directory
            .run_test(&test, "-- FIXTURE")
            .assert_outcome(1, "`id` needs the message to be a JSON object");
    }
}

#[test]
fn no_json_type_in_a_step_causes_a_panic() {
    let values = [
        json!([1]),
        json!(7),
        json!("text"),
        json!(true),
        json!({"_meta": 1}),
    ];
    let mut tests = Vec::new();
    for value in values {
        for mut step in [
            json!({"call": "echo", "params": "${value}"}),
            json!({"call": "echo", "arguments": "${value}", "progress": true}),
            json!({"read": "fixture://note", "params": "${value}"}),
            json!({"request": "tools/list", "params": "${value}"}),
            json!({"request": "tools/list", "params": "${value}", "progress": true}),
            json!({"notify": "notifications/cancelled", "params": "${value}"}),
            json!({"send": "${value}", "id": "${value}"}),
            json!({"call": "ask-name", "answers": {"elicitation": "${value}"}}),
            json!({"call": "media", "expect": {"result": "${value}"}}),
        ] {
            step["timeout"] = json!("100ms");
            tests.push(json!({"variables": {"value": value}, "steps": [step]}));
        }
    }

    let directory = TestDirectory::new();
    for revision in ["2025-11-25", "2026-07-28"] {
        let run = directory.run_test(
            &json!(tests).to_string(),
            &format!("--revision {revision} -- FIXTURE"),
        );
        assert!(
            run.exit_code == 1 && !run.text.contains("panicked"),
            "{}",
            run.text
        );
    }
}

#[cfg(unix)]
#[test]
fn an_unusable_temporary_directory_exits_with_code_3() {
    let directory = TestDirectory::new();
    let missing_directory = directory.path("missing").display().to_string();

    for command in [
        format!("check-client {NEWEST_LEGACY} -- true {{config}}"),
        format!("check-proxy {NEWEST_LEGACY} -- true {{config}}"),
        "certify --target fixture".into(),
    ] {
        directory
            .run_with_env(&command, &[("TMPDIR", &missing_directory)])
            .assert_outcome(3, "set TMPDIR to a writable directory");
    }
}
