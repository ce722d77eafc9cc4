//! Tests of the oracles, on messages as SDKs and runtimes print them.

use std::time::Duration;

use mcproof_wire::Revision;
use mcproof_wire::support::pattern;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::hosts::HostSettings;
use crate::load::catalogue::Catalogue;
use crate::load::requirements::Level;

struct Scenario {
    tool: Value,
    arguments: Value,
    violation: Option<InputViolation<'static>>,
    stderr: &'static str,
    history: InputHistory,
}

impl Scenario {
    fn new(arguments: Value) -> Self {
        let properties = json!({"query": {"type": "string"}});
        Self {
            tool: json!({"name": "search", "inputSchema": {"type": "object", "properties": properties}}),
            arguments,
            violation: None,
            stderr: "",
            history: InputHistory::default(),
        }
    }

    fn evaluate_outcome(&self, outcome: CallOutcome<'_>) -> Vec<Defect> {
        let hosts = HostSettings::default();
        let revision = "2025-11-25".parse::<Revision>().unwrap();
        ToolOracle::new(&self.tool, revision, &hosts).find_defects(&FuzzCall {
            arguments: &self.arguments,
            violation: self.violation,
            outcome,
            stderr: self.stderr,
            history: &self.history,
        })
    }

    /// Also asserts that the assertion of each defect is valid, and fails on the response.
    fn evaluate_frame(&self, raw: &str) -> Vec<Defect> {
        let mut outcome: Value = serde_json::from_str(raw).unwrap();
        let defects = self.evaluate_outcome(CallOutcome::Response {
            result: &outcome["result"],
            error: &outcome["error"],
            raw: raw.as_bytes(),
        });

        outcome["text"] = outcome["result"]["content"][0]["text"].clone();
        outcome["succeeded"] = (outcome["result"]["isError"] != true).into();
        outcome["answered"] = true.into();
        outcome["raw"] = raw.into();
        for defect in &defects {
            assert!(pattern::find_error(&defect.assertion).is_none());
            // The protocol checks of `mcproof test` report this defect.
            let is_implied = defect.check.id == "fuzz/output-schema" && defect.level == Level::Must;
            assert!(
                is_implied || !pattern::matches(&defect.assertion, &outcome),
                "{defect:?}"
            );
        }
        defects
    }

    fn evaluate_result(&self, result: Value) -> Vec<Defect> {
        self.evaluate_frame(&json!({"result": result}).to_string())
    }

    fn evaluate_text(&self, text: &str) -> Vec<Defect> {
        self.evaluate_result(json!({"content": [{"type": "text", "text": text}]}))
    }

    fn evaluate_error(&self, text: &str) -> Vec<Defect> {
        self.evaluate_result(json!({"content": [{"type": "text", "text": text}], "isError": true}))
    }

    fn evaluate_structured(&self, structured: Value) -> Vec<Defect> {
        self.evaluate_result(json!({"content": [], "structuredContent": structured}))
    }
}

fn search_for(query: &str) -> Scenario {
    Scenario::new(json!({"query": query}))
}

fn summarize_defects(defects: &[Defect]) -> String {
    let summaries = defects.iter().map(|defect| {
        let name = defect.check.id.trim_start_matches("fuzz/");
        format!("{name} {}", defect.level)
    });
    summaries.collect::<Vec<_>>().join(", ")
}

#[test]
fn superseded_checks_exist() {
    let catalogue = Catalogue::load_for_servers().unwrap();
    for id in SUPERSEDED_CHECKS {
        assert!(catalogue.entries.contains_key(id), "{id}");
    }
}

#[test]
fn unhandled_exceptions_fail() {
    for text in [
        "Cannot read properties of undefined (reading 'map')",
        "Error: tags.join is not a function",
        "Do not know how to serialize a BigInt",
        "Invalid regular expression: /c++/i: Nothing to repeat",
        "Error executing tool search: 'NoneType' object has no attribute 'lower'",
        "Error executing tool search: list index out of range",
        "Error executing tool search: division by zero",
        "Error executing tool search: 'assignee'",
        "Object of type datetime is not JSON serializable",
        "panic recovered in search tool handler: runtime error: slice bounds out of range [:8]",
        "byte index 20 is not a char boundary; it is inside 'é' (bytes 19..21)",
        "Cannot invoke \"String.length()\" because \"name\" is null",
        "Object reference not set to an instance of an object.",
    ] {
        let defects = search_for("x1").evaluate_error(text);
        assert_eq!(
            summarize_defects(&defects),
            "unhandled-exception must",
            "{text}"
        );
    }
}

#[test]
fn other_accidental_errors_have_their_own_check_or_level() {
    for (text, expected) in [
        ("no such column: text", "database-syntax-error must"),
        ("near \"s\": syntax error", "database-syntax-error must"),
        (
            "syntax error in tsquery: \"a b\"",
            "database-syntax-error must",
        ),
        (
            "Output validation error: None is not of type 'string'",
            "output-validation-failed must",
        ),
        (
            "1 validation error for searchOutput\nresult",
            "output-validation-failed must",
        ),
        ("Unexpected end of JSON input", "unhandled-exception should"),
        ("Invalid time value", "unhandled-exception should"),
        ("Error executing tool search", "unhandled-exception should"),
        (
            "Error executing tool search: 'full-text'",
            "unhandled-exception should",
        ),
        ("Internal error", "internal-error should"),
        ("Failed: [object Object]", "placeholder-text should"),
    ] {
        let defects = search_for("full-text").evaluate_error(text);
        assert_eq!(summarize_defects(&defects), expected, "{text}");
    }
}

#[test]
fn deliberate_and_upstream_errors_pass() {
    for text in [
        "Page index out of range: there are 3 pages",
        "Cannot divide by zero",
        "time data 'x' does not match format '%Y-%m-%d'",
        "Division by zero is not allowed",
        "Invalid date: Invalid isoformat string: 'x'",
        "1 validation error for searchArguments\nquery\n  Field required",
        "Invalid input: expected string, received undefined",
        "The symbol main is not a function in this file",
        "Request failed with status code 401",
        "API error 500: java.lang.NullPointerException",
        "TypeError: fetch failed",
        "Traceback (most recent call last):\nhttpx.HTTPStatusError: 404 Not Found",
        "No note matches \"list index out of range\"",
    ] {
        let defects = search_for("list index out of range").evaluate_error(text);
        assert_eq!(summarize_defects(&defects), "", "{text}");
    }
}

#[test]
fn a_quoted_argument_is_no_exception() {
    let scenario = search_for("tags.push is not a function");
    let defects = scenario.evaluate_error("Received \"tags.push is not a function\" at query");
    assert!(defects.is_empty());
}

#[test]
fn a_tool_may_reject_the_callers_own_program() {
    for (name, parameter, description, text) in [
        (
            "read_query",
            "query",
            "Runs a SELECT query",
            "near \"x\": syntax error",
        ),
        ("run", "sql", "", "syntax error at or near \"x\""),
        ("run_code", "code", "", "NameError: name 'x' is not defined"),
        ("divide", "b", "", "division by zero"),
        ("find", "pattern", "", "nothing to repeat at position 0"),
    ] {
        let mut scenario = Scenario::new(json!({parameter: "x"}));
        let schema = json!({"properties": {parameter: {}}});
        scenario.tool = json!({"name": name, "description": description, "inputSchema": schema});
        assert_eq!(
            summarize_defects(&scenario.evaluate_error(text)),
            "",
            "{name}"
        );
    }
}

#[test]
fn numbers_and_echoed_input_do_not_change_a_key() {
    let get_key = |query: &str, text: &str| search_for(query).evaluate_error(text).remove(0).key;
    assert_eq!(
        get_key("a", "Index 5 out of bounds for length 2"),
        get_key("b", "Index -1 out of bounds for length 0"),
    );
    assert_eq!(
        get_key("red", "'Row' object has no attribute 'red'"),
        get_key("big", "'Row' object has no attribute 'big'"),
    );
    assert_ne!(
        get_key("a", "Cannot read properties of null (reading 'name')"),
        get_key("a", "Cannot read properties of null (reading 'tags')"),
    );
}

#[test]
fn stderr_explains_a_masked_exception() {
    let mut scenario = search_for("a");
    scenario.stderr = "Traceback (most recent call last):\nIndexError: list index out of range\n";
    let defects = scenario.evaluate_error("Error executing tool search");
    assert_eq!(summarize_defects(&defects), "unhandled-exception must");
    assert!(
        defects[0]
            .observed
            .ends_with("IndexError: list index out of range")
    );

    scenario.stderr = "Traceback (most recent call last):\nIndexError: from an earlier call\n\
                       Traceback (most recent call last):\nhttpx.ConnectError: no route\n";
    assert!(
        scenario
            .evaluate_error("Error executing tool search")
            .is_empty()
    );
}

#[test]
fn protocol_errors_are_classified_by_code_and_message() {
    for (code, message, expected) in [
        (-32603, "Internal error", "internal-error must"),
        (-32603, "No such note", "internal-error should"),
        (-32603, "The API answered 401", ""),
        (-32602, "No such note", ""),
        (0, "list index out of range", "unhandled-exception must"),
    ] {
        let frame = json!({"error": {"code": code, "message": message}}).to_string();
        let defects = search_for("a").evaluate_frame(&frame);
        assert_eq!(summarize_defects(&defects), expected, "{message}");
    }
}

#[test]
fn missing_and_unreadable_responses_fail() {
    let unreadable = |raw| CallOutcome::Unreadable { raw };
    let http_error = |status| CallOutcome::HttpError { status, body: b"" };
    for (outcome, expected) in [
        (
            CallOutcome::Exit {
                description: "exit code 1",
            },
            "crash must",
        ),
        (
            CallOutcome::Timeout {
                duration: Duration::from_secs(1),
            },
            "hang must",
        ),
        (http_error(500), "internal-error must"),
        (http_error(413), ""),
        (
            unreadable(br#"{"result": {"mean": NaN}}"#),
            "non-finite-number must",
        ),
        (
            unreadable(br#"{"result": "a\ud83d"}"#),
            "invalid-unicode must",
        ),
        (
            unreadable(b"{\"result\": \"caf\xc3\"}"),
            "invalid-unicode must",
        ),
        (
            unreadable(br#"{"result": "\\ud83d "\ud83d\ude00""}"#),
            "malformed-response must",
        ),
    ] {
        let defects = search_for("a").evaluate_outcome(outcome);
        assert_eq!(summarize_defects(&defects), expected, "{outcome:?}");
    }
}

#[test]
fn successful_text_is_searched_for_damage() {
    for (text, expected) in [
        (r#"{"mean": NaN}"#, "non-finite-number should"),
        (r#"{"id": 1234567890123456789}"#, "unsafe-integer should"),
        (
            r#"{"id": 1, "a": {"b": 1}, "id": 2}"#,
            "duplicate-key should",
        ),
        (r#"{"title": "a\ud83d"}"#, "invalid-unicode should"),
        ("Results for caf\u{fffd}", "corrupted-text should"),
        ("Results for cafÃ©", "corrupted-text should"),
        ("Results for caf?", "corrupted-text should"),
        ("Owner: undefined", "placeholder-text should"),
        ("Hello, undefined!", "placeholder-text should"),
        ("Total: $NaN", "placeholder-text should"),
        (
            "Search failed: fts5: syntax error near \"-\"",
            "database-syntax-error should",
        ),
        (
            r#"[{"id": 1}, {"id": 2, "size": 100000000000000000000}]"#,
            "",
        ),
        (
            r#"{"id": "1234567890123456789", "ratio": 0.12345678901234567}"#,
            "",
        ),
        ("„Fuß“ and « café\u{a0}»", ""),
        ("The order is undefined, and NaN is not a number.", ""),
        ("const options = {\n  signal: undefined,\n};", ""),
        (
            "Issue 7: Cannot read properties of undefined in the parser",
            "",
        ),
    ] {
        let defects = search_for("café").evaluate_text(text);
        assert_eq!(summarize_defects(&defects), expected, "{text}");
    }
}

#[test]
fn the_callers_own_values_pass() {
    let record = json!({"id": 9_007_199_254_740_993_u64});
    let defects = search_for("a").evaluate_structured(record.clone());
    assert_eq!(summarize_defects(&defects), "unsafe-integer must");

    let sum = Scenario::new(json!({"a": 9_007_199_254_740_991_u64, "b": 2}));
    assert!(sum.evaluate_structured(record.clone()).is_empty());

    let mut scenario = search_for("a");
    scenario.history.record(&record);
    scenario.history.record(&json!({"title": "undefined"}));
    assert!(scenario.evaluate_structured(record).is_empty());
    assert!(scenario.evaluate_text("Title: undefined").is_empty());
}

#[test]
fn a_duplicate_key_in_the_frame_is_reported() {
    let frame = r#"{"result": {"content": [], "structuredContent": {"id": 1, "id": 2}}}"#;
    let defects = search_for("a").evaluate_frame(frame);
    assert_eq!(summarize_defects(&defects), "duplicate-key should");
}

#[test]
fn results_are_validated_with_formats() {
    let mut scenario = search_for("a");
    let item = json!({"properties": {"at": {"type": "string", "format": "date-time"}}});
    scenario.tool["outputSchema"] =
        json!({"type": "object", "properties": {"rows": {"items": item}}});
    let evaluate = |at: Value| scenario.evaluate_structured(json!({"rows": [{}, {"at": at}]}));

    assert!(evaluate(json!("2026-03-04T09:30:00Z")).is_empty());
    let defects = evaluate(json!("2026-03-04T09:30:00"));
    assert_eq!(summarize_defects(&defects), "output-format must");
    assert_eq!(defects[0].key, "/rows/*/at");
    assert_eq!(
        summarize_defects(&evaluate(Value::Null)),
        "output-schema must"
    );
    assert_eq!(
        summarize_defects(&scenario.evaluate_text("a")),
        "output-schema must"
    );

    let error = json!({"content": [], "isError": true, "structuredContent": []});
    assert_eq!(
        summarize_defects(&scenario.evaluate_result(error)),
        "output-schema should"
    );
}

#[test]
fn a_large_result_is_reported_unless_it_was_requested() {
    let text = "one row ".repeat(75_000);
    let defects = search_for("a").evaluate_text(&text);
    assert_eq!(summarize_defects(&defects), "result-too-large should");

    assert!(
        Scenario::new(json!({"limit": 5000}))
            .evaluate_text(&text)
            .is_empty()
    );
    assert!(search_for(&text).evaluate_text(&text).is_empty());
}

#[test]
fn accepted_invalid_input_has_the_level_of_the_catalogue() {
    let properties = json!({
        "count": {"type": "integer", "minimum": 1},
        "order": {"enum": ["asc"], "default": "asc"},
    });
    let schema = json!({"properties": properties, "required": ["count", "order"]});
    for (arguments, pointer, keyword, expected) in [
        (json!({}), "/count", "required", Some(Level::Must)),
        (json!({"order": "asc"}), "", "required", Some(Level::Must)),
        (json!({"count": 1}), "/order", "required", None),
        (json!({"count": {}}), "/count", "type", Some(Level::Must)),
        (json!({"count": "5"}), "/count", "type", None),
        (
            json!({"count": 0}),
            "/count",
            "minimum",
            Some(Level::Advice),
        ),
        (json!({"order": "up"}), "/order", "enum", Some(Level::Must)),
        (json!({"order": "ASC"}), "/order", "enum", None),
        (json!({"extra": 1}), "/extra", "additionalProperties", None),
    ] {
        let mut scenario = Scenario::new(arguments);
        scenario.tool["inputSchema"] = schema.clone();
        scenario.violation = Some(InputViolation { pointer, keyword });

        let level = scenario
            .evaluate_text("Done")
            .pop()
            .map(|defect| defect.level);
        assert_eq!(level, expected, "{keyword} at {pointer}");
        assert!(scenario.evaluate_error("Not valid").is_empty());
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_echo_is_never_a_defect(
        text in r#"(\PC|[{}\[\]:,"\\]|NaN|: undefined|Ã©|\\ud83d|9007199254740993|IndexError){1,20}"#,
    ) {
        let scenario = search_for(&text);
        prop_assert_eq!(summarize_defects(&scenario.evaluate_text(&text)), "");

        let raw = text.as_bytes();
        prop_assert_eq!(scenario.evaluate_outcome(CallOutcome::Unreadable { raw }).len(), 1);
    }
}
