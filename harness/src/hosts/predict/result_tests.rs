//! Tests the conditions on results and on the server, and the definition of a lost result.

use std::sync::Arc;
use std::time::Duration;

use mcproof_wire::{Revision, Transport};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::{Delivery, predict};
use crate::hosts::{ObservedResult, Profile, ProfileSet, ServerSnapshot};
use crate::load::parse_yaml;

const DROPS_TEXT: &str = "when: {block: {type: text}}, effect: dropped";
const DROPS_STRUCTURED: &str = "when: structured-content, effect: dropped";

/// Each of `rules` is the `when` and `effect` of a rule, in YAML's flow style.
fn build_profiles(rules: &[&str]) -> [Arc<Profile>; 1] {
    let rules = rules
        .iter()
        .map(|rule| format!("{{{rule}, reason: Reason., evidence: run}}"));
    let rules = rules.collect::<Vec<_>>().join(", ");
    let text = format!("{{format: 1, id: host, name: Host, version: a, rules: [{rules}]}}");
    [Arc::new(parse_yaml("profile.yaml", &text).unwrap())]
}

fn build_snapshot<'a>(tool: &'a Value, result: &'a Value) -> ServerSnapshot<'a> {
    let mut snapshot = ServerSnapshot::from_definitions("server", [tool]);
    snapshot.results.push(ObservedResult {
        tool_index: 0,
        result,
        duration: Some(Duration::from_secs(6)),
    });
    snapshot
}

/// Returns `loss` or `altered`, and then the pointer, for each finding about `result`.
fn list_tool_findings(rules: &[&str], tool: &Value, result: &Value) -> Vec<String> {
    let profiles = build_profiles(rules);
    let predictions = predict(&profiles, &build_snapshot(tool, result));
    let findings = predictions[0].results[0].findings.iter().map(|finding| {
        let kind = if finding.is_loss { "loss" } else { "altered" };
        format!("{kind}{}", finding.pointer)
    });
    findings.collect()
}

fn list_findings(rule: &str, result: &Value) -> Vec<String> {
    list_tool_findings(&[rule], &json!({"name": "tool"}), result)
}

fn build_text_result(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

fn build_structured_result(text: &str, structured: Value) -> Value {
    let mut result = build_text_result(text);
    result["structuredContent"] = structured;
    result
}

fn build_document() -> String {
    (0..60).map(|index| format!("word{index}\n")).collect()
}

#[test]
fn a_final_rule_that_holds_skips_the_later_rules() {
    let rules = [
        "when: {result: {isError: true}}, effect: altered, final: true",
        DROPS_TEXT,
    ];
    let tool = json!({"name": "tool"});
    let mut result = build_text_result("text");
    assert_eq!(
        list_tool_findings(&rules, &tool, &result),
        ["loss/content/0"]
    );

    result["isError"] = true.into();
    assert_eq!(list_tool_findings(&rules, &tool, &result), ["altered"]);
}

#[test]
fn each_condition_on_a_whole_result_holds_only_when_it_should() {
    let tool = json!({"name": "tool", "outputSchema": {"items": [{}], "properties": {"a": {"type": "string"}}}});
    let result = build_structured_result("[1]", json!({"a": 1}));
    let cases = [
        ("{result: {content: {$length: 1}}}", Some("loss")),
        ("{result: {isError: true}}", None),
        ("{call-over: 5s}", Some("loss")),
        ("{call-over: 6s}", None),
        (
            "{invalid-output: draft-07}",
            Some("loss/structuredContent/a"),
        ),
        ("{invalid-output: 2020-12}", None),
        ("{unusable-output-schema: 2020-12}", Some("loss")),
        ("{unusable-output-schema: draft-07}", None),
        (
            "{result-violates: {properties: {content: {maxItems: 0}}}}",
            Some("loss/content"),
        ),
        ("{result-violates: {required: [content]}}", None),
        ("{json-text: {$type: array}}", None),
    ];
    for (condition, expected) in cases {
        let rule = format!("when: {condition}, effect: dropped");
        let findings = list_tool_findings(&[&rule], &tool, &result);
        assert_eq!(findings, expected.as_slice(), "{condition}");
    }
}

#[test]
fn json_text_examines_the_first_block() {
    let rule = "when: {json-text: {$type: array}}, effect: dropped";
    let list = |text| list_findings(rule, &build_text_result(text));
    assert_eq!(list(" [1, 2]"), ["loss/content/0/text"]);
    assert!(list("{}").is_empty());
    assert!(list("[1] First").is_empty());
}

#[test]
fn a_replaced_result_has_one_finding_and_no_delivered_part() {
    let profiles = build_profiles(&[
        "when: {block: {}}, effect: altered",
        "when: {result: {}}, effect: dropped",
        "when: {call-over: 1s}, effect: dropped",
    ]);
    let tool = json!({"name": "tool"});
    let result = build_structured_result("text", json!({}));
    let predictions = predict(&profiles, &build_snapshot(&tool, &result));

    let prediction = &predictions[0].results[0];
    let deliveries: Vec<_> = prediction.parts.iter().map(|part| part.delivery).collect();
    assert_eq!(deliveries, [Delivery::Dropped; 2]);
    assert_eq!(prediction.findings.len(), 1);
}

#[test]
fn a_dropped_duplicate_has_no_finding() {
    let document = build_document();
    let structured = json!({"content": document, "size": 5});
    let as_json = build_structured_result(&format!("{structured:#}"), structured.clone());
    let as_prose = build_structured_result(&format!("Size: 5\n{document}"), structured);
    let as_nested_json = build_structured_result(
        &json!([document]).to_string(),
        json!({"result": json!([document]).to_string()}),
    );

    for result in [as_json, as_prose, as_nested_json] {
        assert!(list_findings(DROPS_TEXT, &result).is_empty(), "{result}");
        assert!(
            list_findings(DROPS_STRUCTURED, &result).is_empty(),
            "{result}"
        );
    }
}

#[test]
fn a_dropped_part_is_a_loss_only_if_it_has_the_main_content() {
    let document_as_text = build_structured_result(&build_document(), json!({"id": "r7"}));
    assert_eq!(
        list_findings(DROPS_TEXT, &document_as_text),
        ["loss/content/0"]
    );
    assert_eq!(
        list_findings(DROPS_STRUCTURED, &document_as_text),
        ["altered/structuredContent"]
    );

    let document_as_data = build_structured_result("Found it.", json!({"body": build_document()}));
    assert_eq!(
        list_findings(DROPS_TEXT, &document_as_data),
        ["altered/content/0"]
    );
    assert_eq!(
        list_findings(DROPS_STRUCTURED, &document_as_data),
        ["loss/structuredContent"]
    );

    let app = json!({"name": "tool", "_meta": {"ui": {"resourceUri": "ui://app"}}});
    let findings = list_tool_findings(&[DROPS_STRUCTURED], &app, &document_as_data);
    assert_eq!(findings, ["altered/structuredContent"]);
}

#[test]
fn a_result_is_lost_if_nothing_of_it_is_delivered_unless_it_is_empty() {
    let list =
        |structured| list_findings(DROPS_STRUCTURED, &build_structured_result("", structured));
    assert_eq!(list(json!({"count": 1})), ["loss/structuredContent"]);
    assert!(list(json!({"result": []})).is_empty());

    let drops_audio = "when: {block: {type: audio}}, effect: dropped";
    let audio = json!({"type": "audio", "data": "AAAA"});
    let with_text = json!({"content": [audio, {"type": "text", "text": "A bell."}]});
    assert_eq!(
        list_findings(drops_audio, &json!({"content": [audio]})),
        ["loss/content/0"]
    );
    assert_eq!(
        list_findings(drops_audio, &with_text),
        ["altered/content/0"]
    );
}

#[test]
fn a_size_limit_is_a_loss_only_far_past_the_limit() {
    let cases = [
        ("bytes", "truncated", "é".repeat(5), None),
        ("bytes", "truncated", "é".repeat(10), Some("altered")),
        ("bytes", "truncated", "é".repeat(11), Some("loss")),
        ("characters", "truncated", "😀".repeat(10), None),
        ("utf-16", "truncated", "😀".repeat(10), Some("altered")),
        ("lines", "truncated", "line\n".repeat(9), None),
        ("lines", "truncated", "line\n".repeat(10), Some("altered")),
        (
            "bytes",
            "saved-to-file",
            "a".repeat(400_000),
            Some("altered"),
        ),
        ("bytes", "saved-to-file", "a".repeat(400_001), Some("loss")),
    ];
    for (unit, overflow, text, expected) in cases {
        let limit = format!("{{max: 10, unit: {unit}, overflow: {overflow}}}");
        let rule = format!("when: {{result-over: {limit}}}, effect: altered");
        let findings = list_findings(&rule, &build_text_result(&text));
        assert_eq!(
            findings,
            expected.as_slice(),
            "{limit}, {} bytes",
            text.len()
        );
    }
}

#[test]
fn a_size_limit_ignores_a_part_that_an_earlier_rule_dropped() {
    let limit = "when: {result-over: {max: 9, unit: bytes, overflow: truncated}}, effect: altered";
    let result = build_structured_result("short", json!({"result": "short"}));
    let list = |rules: &[&str]| list_tool_findings(rules, &json!({"name": "tool"}), &result);
    assert_eq!(list(&[limit]), ["loss"]);
    assert!(list(&[DROPS_STRUCTURED, limit]).is_empty());
}

#[test]
fn the_result_of_a_lost_tool_is_not_a_second_loss() {
    let rules = ["when: {name-over: 4}, effect: dropped", DROPS_TEXT];
    let list = |name| list_tool_findings(&rules, &json!({"name": name}), &build_text_result("a"));
    assert_eq!(list("tool"), ["loss/content/0"]);
    assert!(list("tools").is_empty());
}

#[test]
fn each_condition_on_the_server_needs_its_observation() {
    let tool = json!({"name": "tool"});
    let unobserved = ServerSnapshot::from_definitions("server", [&tool]);
    let observed = ServerSnapshot {
        instructions: Some("Größe"),
        transport: Some(Transport::Sse),
        accepted_revisions: Some(vec!["2026-07-28".parse::<Revision>().unwrap()]),
        startup_duration: Some(Duration::from_secs(12)),
        exits_on_discover: Some(true),
        ..unobserved.clone()
    };
    let cases = [
        ("{startup-over: 10s}", true),
        ("{startup-over: 12s}", false),
        ("exits-on-discover", true),
        ("{revision-not-in: [2025-11-25]}", true),
        ("{revision-not-in: [2025-11-25, 2026-07-28]}", false),
        ("{transport-not-in: [stdio]}", true),
        ("{transport-not-in: [stdio, sse]}", false),
        ("{instructions-over: 4}", true),
        ("{instructions-over: 5}", false),
        ("exits-on-discover, given-server: {era: legacy}", false),
        ("{name-over: 1}, given-server: {era: modern}", true),
        (
            "{name-over: 1}, given-server: {era: modern, transport: sse}",
            true,
        ),
        ("{name-over: 1}, given-server: {transport: stdio}", false),
    ];
    for (condition, expected) in cases {
        let profiles = build_profiles(&[&format!("when: {condition}, effect: drops-list")]);
        let is_lost = |snapshot| predict(&profiles, snapshot)[0].tools[0].effect.is_loss();
        assert_eq!(is_lost(&observed), expected, "{condition}");
        assert!(!is_lost(&unobserved), "{condition}");
    }
}

/// Generates JSON whose keys and strings are those that the rules and validators examine.
fn generate_json() -> impl Strategy<Value = Value> {
    const WORDS: &str = "type text image resource blob data content structuredContent isError object \
        string null properties items allOf anyOf if then required enum $ref $id $defs # #/$defs/type \
        #/properties pattern patternProperties ( \\é format date-time multipleOf nullable [1] {}";
    let word = || prop::sample::select(WORDS.split_whitespace().collect::<Vec<_>>());
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-1..3).prop_map(Value::from),
        word().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 4, move |child| {
        prop_oneof![
            prop::collection::vec(child.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((word(), child), 0..5).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_prediction_is_consistent_for_arbitrary_json(
        schema in generate_json(),
        block in generate_json(),
        data in generate_json(),
    ) {
        let profiles: Vec<_> = ProfileSet::get_embedded().iter().cloned().collect();
        let output_schema = json!({"type": "object", "additionalProperties": schema});
        let tool = json!({"name": "tool", "inputSchema": {"type": "object"}, "outputSchema": output_schema});
        let structured = build_structured_result(&block.to_string(), json!({"data": data}));

        for result in [structured, json!({"content": [block]}), data] {
            for prediction in predict(&profiles, &build_snapshot(&tool, &result)) {
                let predicted = &prediction.results[0];
                let is_whole = predicted.parts.iter().all(|part| part.delivery == Delivery::Whole);
                for finding in &predicted.findings {
                    let is_located = result.pointer(&finding.pointer).is_some();
                    prop_assert!(is_located, "{}: {}", prediction.profile.id, finding.pointer);
                    prop_assert!(!finding.is_loss || !is_whole || predicted.parts.is_empty());
                }
            }
        }
    }
}
