//! Rules that compare a tool's `structuredContent` with its `outputSchema` and with its text.

use std::collections::HashMap;

use mcproof_wire::jsonrpc::raw_json::parse_value;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::support::pattern::{Mismatch, format_value, is_equal};
use serde_json::Value;

use super::RuleTable;
use super::results::iter_successful_calls;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::traffic_refs::ExchangeRef;
use crate::schema::CompiledSchema;
use crate::transcript::{Cause, get_array_items};

pub const RULES: RuleTable = &[
    ("structured-present", check_structured_content_present),
    ("structured-conforms", check_structured_content_conforms),
    ("structured-also-as-text", |traffic, collector| {
        check_structured_text(traffic, collector, TextEquivalence::Inconsistent)
    }),
    ("structured-text-is-json", |traffic, collector| {
        check_structured_text(traffic, collector, TextEquivalence::Prose)
    }),
];

/// Iterates over the successful calls of the tools that have an `outputSchema`, each with that
/// schema.
fn iter_calls_with_output_schema<'a>(
    traffic: &TrafficIndex<'a>,
) -> impl Iterator<Item = (ExchangeRef<'a>, &'a Value)> {
    let mut schemas_by_tool = HashMap::new();
    for (location, tool) in traffic.iter_list_items(ListKind::TOOLS) {
        if let Some(name) = location.subject
            && tool["outputSchema"].is_object()
        {
            schemas_by_tool.insert(name, &tool["outputSchema"]);
        }
    }
    iter_successful_calls(traffic)
        .filter_map(move |call| Some((call, *schemas_by_tool.get(call.subject.as_deref()?)?)))
}

fn check_structured_content_present(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for (exchange, _) in iter_calls_with_output_schema(traffic) {
        collector.require(
            exchange.get_location(),
            exchange.get_result().get("structuredContent").is_some(),
            "structuredContent, since the tool has an outputSchema",
            || "none".into(),
        );
    }
}

fn check_structured_content_conforms(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for (call, schema) in iter_calls_with_output_schema(traffic) {
        let Some(structured) = call.get_result().get("structuredContent") else {
            continue;
        };
        let Some(schema) = CompiledSchema::new(schema, traffic.revision) else {
            continue;
        };

        match schema.find_mismatch(structured) {
            Ok(None) => collector.add_examined_count(1),
            Ok(Some(mismatch)) => {
                let path = format!("result.structuredContent{}", mismatch.path);
                collector.record_result(call.get_location(), Err(Mismatch { path, ..mismatch }));
            }
            Err(limit) => collector.mark_blocked(
                call.subject.as_deref(),
                Cause::LimitExceeded.with_message(limit.to_string()),
            ),
        }
    }
}

/// How a text block relates to the result's structured content. Ordered from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum TextEquivalence {
    /// There is no text, or it looks like the data but differs from it.
    Inconsistent,
    Prose,
    /// The text is the data, serialized as JSON.
    Serialized,
}

fn compare_text_with_structured(text: &str, structured: &Value) -> TextEquivalence {
    // SDKs wrap a scalar or a list in an object with one member, and return the value or its items
    // as text.
    let mut accepted_values = vec![structured];
    if let Some(members) = structured.as_object()
        && members.len() == 1
    {
        for wrapped in members.values() {
            accepted_values.push(wrapped);
            accepted_values.extend(get_array_items(wrapped));
        }
    }

    let parsed = parse_value(text).ok();
    let matches_text = |value: &Value| {
        value == text
            || parsed
                .as_ref()
                .is_some_and(|parsed| is_equal(parsed, value))
    };
    if accepted_values.into_iter().any(matches_text) {
        return TextEquivalence::Serialized;
    }

    let is_inconsistent = match &parsed {
        Some(Value::Object(members)) => members.iter().any(|(key, value)| {
            structured
                .get(key)
                .is_some_and(|expected| !is_equal(expected, value))
        }),
        Some(_) => false,
        // The last two are the default string forms of a Python dict and a JavaScript object.
        None => text.is_empty() || text.starts_with("{'") || text == "[object Object]",
    };
    if is_inconsistent {
        TextEquivalence::Inconsistent
    } else {
        TextEquivalence::Prose
    }
}

/// Reports each result whose best text block has `reported_equivalence`.
fn check_structured_text(
    traffic: &TrafficIndex<'_>,
    collector: &mut FindingCollector,
    reported_equivalence: TextEquivalence,
) {
    for call in iter_successful_calls(traffic) {
        let result = call.get_result();
        let structured = &result["structuredContent"];
        if structured.is_null() {
            continue;
        }

        let texts = get_array_items(&result["content"])
            .iter()
            .filter_map(|block| block["text"].as_str());
        let best = texts
            .map(|text| compare_text_with_structured(text, structured))
            .max();
        let is_valid = best.unwrap_or(TextEquivalence::Inconsistent) != reported_equivalence;
        collector.require(
            call.get_location(),
            is_valid,
            "a text block that contains structuredContent serialized as JSON",
            || format_value(Some(&result["content"])),
        );
    }
}
