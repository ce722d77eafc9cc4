use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::hosts::snapshot::ObservedResult;
use crate::hosts::tokens::count_tokens;

fn measure_tools(tools: &[Value]) -> ContextCost {
    measure_context_cost(&ServerSnapshot::from_definitions("mcp", tools))
}

/// Returns an object schema that has about 100 tokens.
fn build_large_definition() -> Value {
    let properties: serde_json::Map<_, _> = (0..15)
        .map(|index| (format!("field_{index}"), json!({"type": "string"})))
        .collect();
    json!({"type": "object", "properties": properties})
}

fn build_numbers(count: usize) -> Vec<String> {
    (0..count).map(|number| number.to_string()).collect()
}

fn get_only_contributor(cost: &ContextCost) -> &Contributor {
    assert_eq!(cost.contributors.len(), 1, "{:?}", cost.contributors);
    &cost.contributors[0]
}

#[test]
fn only_the_members_that_a_model_receives_are_counted() {
    let shown = json!({"name": "a", "description": "Adds.", "inputSchema": {"type": "object"}});
    let mut tool = shown.clone();
    tool["outputSchema"] = build_large_definition();
    tool["icons"] = json!([{"src": "data:image/png;base64,AAAA"}]);
    let mut server = ServerSnapshot::from_definitions("mcp", [&tool, &tool]);
    server.instructions = Some("Call a first.");

    let cost = measure_context_cost(&server);
    let tool_tokens = count_tokens(&shown.to_string());
    assert_eq!(cost.tools[0].tokens, tool_tokens);
    assert_eq!(cost.list_tokens, 2 * tool_tokens);
    assert_eq!(cost.get_total_tokens(), 2 * tool_tokens + 4);
    assert!(cost.contributors.is_empty());
}

#[test]
fn a_result_counts_neither_binary_data_nor_its_text_twice() {
    let tool = json!({"name": "a"});
    let image = json!({"content": [
        {"type": "image", "mimeType": "image/png", "data": "AAAA".repeat(1000)},
        {"type": "resource", "resource": {"uri": "file:///a", "blob": "AA=="}},
    ]});
    let text = r#"{"sum":3}"#;
    let structured =
        json!({"content": [{"type": "text", "text": text}], "structuredContent": {"sum": 3}});
    let mut server = ServerSnapshot::from_definitions("mcp", [&tool, &tool]);
    server.results = Vec::from([&structured, &image].map(|result| ObservedResult {
        tool_index: 0,
        result,
        duration: None,
    }));

    let cost = measure_context_cost(&server);
    assert_eq!(cost.result_count, 2);
    assert_eq!(cost.result_tokens, count_tokens(text));
    assert_eq!(cost.result_binary_bytes, 3001);
    assert_eq!(
        cost.tools[0].largest_result_tokens,
        Some(cost.result_tokens)
    );
    assert_eq!(cost.tools[1].largest_result_tokens, None);
}

#[test]
fn a_definition_saves_each_unused_copy_and_all_used_copies_but_one() {
    let definition = build_large_definition();
    let tools = ["used", "unused", "used", "unused", "used", "unused"].map(|name| {
        let mut schema = json!({"type": "object", "$defs": {"a/b": definition}});
        if name == "used" {
            schema["properties"] = json!({"value": {"$ref": "#/$defs/a~1b"}});
        }
        json!({"name": name, "inputSchema": schema})
    });

    let tokens = count_tokens(&definition.to_string());
    let pointer = "/inputSchema/$defs/a~1b";
    assert_eq!(
        json!(measure_tools(&tools).contributors),
        json!([
            {"kind": "unused-definition", "tool": "unused", "pointer": pointer, "count": 3, "saved_tokens": 3 * tokens},
            {"kind": "repeated-definition", "tool": "used", "pointer": pointer, "count": 3, "saved_tokens": 2 * tokens},
        ])
    );
}

#[test]
fn a_large_enum_is_reported_unless_its_definition_is() {
    let values = json!({"enum": build_numbers(100)});
    for (schema, expected_kind) in [
        (
            json!({"properties": {"a": values}}),
            ContributorKind::LargeEnum,
        ),
        (
            json!({"$defs": {"a": values}}),
            ContributorKind::UnusedDefinition,
        ),
    ] {
        let cost = measure_tools(&[json!({"name": "a", "inputSchema": schema})]);
        assert_eq!(get_only_contributor(&cost).kind, expected_kind);
    }
}

#[test]
fn a_repeated_paragraph_is_one_contributor() {
    let paragraph = "Every path must be absolute, and inside the workspace. \
                     A symbolic link is followed only inside the workspace.";
    let tools: Vec<_> = build_numbers(5)
        .iter()
        .map(|name| json!({"name": name, "description": format!("Tool {name}.\n{paragraph}")}))
        .collect();

    let cost = measure_tools(&tools);
    let contributor = get_only_contributor(&cost);
    assert_eq!(contributor.describe(), "repeated text, 5 times");
    assert_eq!(contributor.saved_tokens, 4 * count_tokens(paragraph));
}

#[test]
fn a_long_description_saves_its_excess() {
    let description = build_numbers(300).join(" ");
    let schema = json!({"properties": {"a": {"description": description}}});

    let cost = measure_tools(&[json!({"name": "a", "inputSchema": schema})]);
    let contributor = get_only_contributor(&cost);
    assert_eq!(contributor.pointer, "/inputSchema/properties/a/description");
    assert_eq!(contributor.saved_tokens, count_tokens(&description) - 200);
}

fn generate_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        Just(json!(true)),
        Just(json!("#/$defs/a")),
        Just(json!(build_numbers(40))),
        Just(json!(build_numbers(150).join(" "))),
        Just(build_large_definition()),
    ];
    let key = r"a|\$defs|\$ref|properties|description|enum|anyOf|content|text|data";
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::btree_map(key, inner, 0..5).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn savings_never_exceed_the_list(value in generate_json()) {
        let tool = json!({"name": "a", "description": value, "inputSchema": value});
        let mut server = ServerSnapshot::from_definitions("mcp", [&tool, &tool, &value]);
        server.results.push(ObservedResult { tool_index: 0, result: &value, duration: None });

        let cost = measure_context_cost(&server);
        let saved_tokens: usize = cost.contributors.iter().map(|part| part.saved_tokens).sum();
        prop_assert!(saved_tokens <= cost.list_tokens);
    }
}
