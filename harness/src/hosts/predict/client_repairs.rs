//! Applies a profile's `client` key: the repairs that a host makes before its rules apply.

use std::borrow::Cow;

use mcproof_wire::jsonrpc::raw_json::parse_value;
use serde_json::Value;

use super::indexed_tool::IndexedTool;
use crate::hosts::profile::{ClientRepairs, CompilationErrorKind, JsonSchema, OutputValidator};

/// Returns the definition of each of `tools` as the client keeps it, or `None` if none changes.
pub fn repair_definitions<'a>(
    client: &ClientRepairs,
    tools: &[IndexedTool<'a>],
) -> Option<Vec<Cow<'a, Value>>> {
    let fallback = client.rereads_without_output_schemas.as_ref()?;
    let mut definitions = Vec::with_capacity(tools.len());
    let mut is_any_repaired = false;

    for page in tools.chunk_by(|left, right| left.page_index == right.page_index) {
        let start_index = find_first_reread_index(page, &fallback.unless_root);
        is_any_repaired |= start_index.is_some();

        let (intact_tools, reread_tools) = page.split_at(start_index.unwrap_or(page.len()));
        definitions.extend(
            intact_tools
                .iter()
                .map(|tool| Cow::Borrowed(tool.definition)),
        );
        definitions.extend(
            reread_tools
                .iter()
                .map(|tool| reread_definition(tool.definition)),
        );
    }
    is_any_repaired.then_some(definitions)
}

/// Returns the index in `page` of the first tool whose `outputSchema` the client ignores. The client
/// validates the roots of the whole page, and then compiles the schemas in order. It keeps those
/// that it compiled before an error.
fn find_first_reread_index(page: &[IndexedTool<'_>], root_schema: &JsonSchema) -> Option<usize> {
    let mut schemas = page
        .iter()
        .filter_map(|tool| tool.definition.get("outputSchema"));
    if schemas.any(|schema| root_schema.find_violation(schema).is_some()) {
        return Some(0);
    }

    let (index, error) = page.iter().enumerate().find_map(|(index, tool)| {
        let error = tool.output.find_compilation_error(OutputValidator::Ajv)?;
        Some((index, error))
    })?;
    (error.kind == CompilationErrorKind::Reference).then_some(index)
}

/// The second reading records neither the `outputSchema` nor the need for a task.
fn reread_definition(definition: &Value) -> Cow<'_, Value> {
    let requires_task = definition["execution"]["taskSupport"] == "required";
    if definition.get("outputSchema").is_none() && !requires_task {
        return Cow::Borrowed(definition);
    }

    let mut members = definition.as_object().cloned().unwrap_or_default();
    members.shift_remove("outputSchema");
    if requires_task {
        members.shift_remove("execution");
    }
    Cow::Owned(members.into())
}

/// Returns the JSON in the first block of `result`, unless the result has `structuredContent`.
pub fn parse_json_text(result: &Value) -> Option<Value> {
    let first_block = &result["content"][0];
    if !result["structuredContent"].is_null() || first_block["type"] != "text" {
        return None;
    }
    parse_value(first_block["text"].as_str()?).ok()
}

/// Returns `result` as the client validates it.
pub fn repair_result<'a>(client: &ClientRepairs, result: &'a Value) -> Cow<'a, Value> {
    if client.structured_content_from_text
        && let Some(structured) = parse_json_text(result).filter(Value::is_object)
    {
        let mut repaired = result.clone();
        repaired["structuredContent"] = structured;
        return Cow::Owned(repaired);
    }
    Cow::Borrowed(result)
}
