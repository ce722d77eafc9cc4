//! Applies every embedded profile to arbitrary definitions, and to very large ones.

use std::collections::HashSet;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Map, Value, json};

use super::{SERVER_NAME, build_tool};
use crate::hosts::predict::{ToolEffect, build_shown_definition};
use crate::hosts::{Profile, ProfileSet, ServerSnapshot, predict};

const KEYS: &str = "type properties required items prefixItems additionalProperties allOf anyOf \
    oneOf not $ref $defs $schema const enum description pattern minimum minItems a a/~b é";
const STRINGS: &str = "object array string null a # #/$defs/a #/properties/a #/anyOf/0 ( ﬁ";

fn list_profiles() -> Vec<Arc<Profile>> {
    ProfileSet::get_embedded().iter().cloned().collect()
}

fn select_word(words: &'static str) -> impl Strategy<Value = String> {
    select(Vec::from_iter(words.split_whitespace().map(str::to_owned)))
}

fn generate_json() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-1..3).prop_map(Value::from),
        select_word(STRINGS).prop_map(Value::from),
    ];
    scalar.prop_recursive(5, 60, 5, |value| {
        let members = prop::collection::vec((select_word(KEYS), value.clone()), 0..5);
        prop_oneof![
            1 => prop::collection::vec(value, 0..3).prop_map(Value::from),
            3 => members.prop_map(Value::from_iter),
        ]
    })
}

fn generate_definition() -> impl Strategy<Value = Value> {
    let tool = ("[ab._é]{0,3}|a{125,128}", generate_json()).prop_map(|(name, mut schema)| {
        if let Some(keywords) = schema.as_object_mut() {
            keywords.entry("type").or_insert("object".into());
        }
        json!({"name": name, "inputSchema": schema})
    });
    prop_oneof![9 => tool, 1 => generate_json()]
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_prediction_is_consistent(definitions in prop::collection::vec(generate_definition(), 1..4)) {
        let profiles = list_profiles();
        let server = ServerSnapshot::from_definitions(SERVER_NAME, &definitions);

        for prediction in predict(&profiles, &server) {
            let is_list_lost = prediction.find_list_loss().is_some();
            prop_assert_eq!(prediction.tools.len(), definitions.len());
            for (tool, definition) in prediction.tools.iter().zip(&definitions) {
                let has_loss = tool.findings.iter().any(|finding| finding.is_loss);
                prop_assert_eq!(tool.effect.is_loss(), has_loss || is_list_lost);
                prop_assert_eq!(tool.effect == ToolEffect::Unchanged, tool.findings.is_empty() && !is_list_lost);

                let shown = build_shown_definition(prediction.profile, SERVER_NAME, definition);
                prop_assert!(shown["name"].is_string());
            }
        }
    }

    #[test]
    fn hosts_that_resolve_collisions_show_distinct_names(definitions in prop::collection::vec(generate_definition(), 2..12)) {
        let ids = ["claude-code", "codex", "copilot-cli"].map(str::to_owned);
        let profiles = ProfileSet::get_embedded().select(&ids).unwrap();
        let server = ServerSnapshot::from_definitions(SERVER_NAME, &definitions);

        for prediction in predict(&profiles, &server) {
            let mut shown_names = HashSet::new();
            for tool in prediction.tools.iter().filter(|tool| !tool.effect.is_loss()) {
                prop_assert!(shown_names.insert(&tool.shown_name), "{}", tool.shown_name);
            }
        }
    }
}

#[test]
fn many_references_to_one_wide_definition_are_merged_once() {
    let properties: Map<_, _> = (0..1000)
        .map(|index| (format!("p{index}"), json!({})))
        .collect();
    let tool = build_tool(json!({
        "type": "object",
        "anyOf": vec![json!({"$ref": "#/$defs/A"}); 1000],
        "$defs": {"A": {"properties": properties, "anyOf": [{"$ref": "#"}]}},
    }));
    let profiles = ProfileSet::get_embedded();

    let shown = build_shown_definition(profiles.get("claude-code").unwrap(), SERVER_NAME, &tool);
    assert_eq!(shown["inputSchema"]["properties"], Value::from(properties));
}

#[test]
fn codex_compacts_a_large_schema_only_as_far_as_it_must() {
    let profiles = ProfileSet::get_embedded();
    let show_schema = |properties: Value| {
        let tool = build_tool(json!({"type": "object", "properties": properties}));
        let mut shown = build_shown_definition(profiles.get("codex").unwrap(), SERVER_NAME, &tool);
        shown["inputSchema"]["properties"].take()
    };
    let nest =
        |schema: Value| json!({"type": "array", "items": {"type": "array", "items": schema}});
    let long_text = "a".repeat(5000);

    let described =
        json!({"a": nest(json!({"anyOf": [{"type": "string"}], "description": long_text}))});
    assert_eq!(
        show_schema(described),
        json!({"a": nest(json!({"anyOf": [{"type": "string"}]}))})
    );

    let union = json!({"anyOf": [{"type": "string"}]});
    let deep = json!({"a": nest(json!({"anyOf": [{"enum": [long_text]}]})), "b": union});
    assert_eq!(show_schema(deep), json!({"a": nest(json!({})), "b": union}));
}
