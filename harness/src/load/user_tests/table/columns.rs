//! Infers the type of a column from the positions where the test's steps use it, and from the
//! tools' schemas.

use std::rc::Rc;

use mcproof_wire::support::pattern::has_type;
use serde_json::Value;

use super::cell::ColumnType;
use crate::load::steps::{Step, StepKind};
use crate::load::user_tests::UserTest;
use crate::schema::resolve_reference;
use crate::transcript::get_array_items;

/// The most subschemas that are visited for one use of a column. It also ends `$ref` cycles.
const MAX_VISITS: usize = 1000;

/// The column type for each JSON Schema type, in order of preference. If a string is allowed, the
/// cell is unchanged.
const COLUMN_TYPES: [(&str, ColumnType); 6] = [
    ("string", ColumnType::String),
    ("number", ColumnType::Number),
    ("integer", ColumnType::Integer),
    ("boolean", ColumnType::Boolean),
    ("object", ColumnType::Json),
    ("array", ColumnType::Json),
];

/// Returns the type that the first informative use of `column` implies. `tools` are the server's
/// tool descriptors.
pub fn infer_column_type(column: &str, test: &UserTest, tools: &[Rc<Value>]) -> Option<ColumnType> {
    test.inputs.columns[column].iter().find_map(|column_use| {
        let keys: Vec<_> = column_use
            .reference
            .keys
            .iter()
            .map(String::as_str)
            .collect();
        infer_type_at(&test.steps[column_use.step_index], &keys, tools)
    })
}

/// Returns the type of the value at the path `keys` in `step`. The first key is a step key, such as
/// `expect`.
fn infer_type_at(step: &Step, keys: &[&str], tools: &[Rc<Value>]) -> Option<ColumnType> {
    let infer_from_schema = |schema_key: &str, keys: &[&str]| {
        let tool_name = step.kind.get_tool_name()?;
        let schema = &tools.iter().find(|tool| tool["name"] == *tool_name)?[schema_key];
        let mut collector = TypeCollector {
            root: schema,
            visit_count: 0,
            types: Vec::new(),
        };
        collector.collect_types(schema, keys);
        collector.choose_type()
    };

    match keys {
        [.., "$length" | "$min-length" | "$max-length"] | [_, "error", "code"] => {
            Some(ColumnType::Integer)
        }
        [_, "succeeded" | "refused"] | [_, "result", "isError"] | [.., "$absent"] => {
            Some(ColumnType::Boolean)
        }
        [.., "$regex"] | [_, "text"] | [_, "text", "$contains"] => Some(ColumnType::String),
        ["arguments", ..] if matches!(step.kind, StepKind::GetPrompt { .. }) => {
            Some(ColumnType::String)
        }
        ["arguments", inner_keys @ ..] => infer_from_schema("inputSchema", inner_keys),
        [_, "result", "structuredContent", inner_keys @ ..] | [_, "json", inner_keys @ ..] => {
            infer_from_schema("outputSchema", inner_keys)
        }
        _ => None,
    }
}

struct TypeCollector<'a> {
    root: &'a Value,
    visit_count: usize,
    types: Vec<&'a str>,
}

impl<'a> TypeCollector<'a> {
    /// Collects every type that `schema` allows at the path `keys`, which may contain pattern
    /// operators.
    fn collect_types(&mut self, schema: &'a Value, keys: &[&str]) {
        self.visit_count += 1;
        if self.visit_count > MAX_VISITS || !schema.is_object() {
            return;
        }

        let referenced = schema["$ref"]
            .as_str()
            .and_then(|reference| resolve_reference(self.root, reference));
        let combined = ["anyOf", "oneOf", "allOf"]
            .into_iter()
            .flat_map(|keyword| get_array_items(&schema[keyword]));
        for subschema in referenced.into_iter().chain(combined) {
            self.collect_types(subschema, keys);
        }

        match keys {
            [] => self.collect_direct_types(schema),
            ["$each" | "$contains", rest @ ..] if schema["type"] != "string" => {
                self.collect_types(&schema["items"], rest)
            }
            [key, rest @ ..] if key.starts_with('$') => self.collect_types(schema, rest),
            [key, rest @ ..] if key.starts_with('[') => self.collect_types(&schema["items"], rest),
            [key, rest @ ..] => self.collect_types(
                schema["properties"]
                    .get(key)
                    .unwrap_or(&schema["additionalProperties"]),
                rest,
            ),
        }
    }

    /// Collects the types that the `type`, `enum` and `const` keywords of `schema` allow.
    fn collect_direct_types(&mut self, schema: &'a Value) {
        self.types.extend(schema["type"].as_str());
        self.types.extend(
            get_array_items(&schema["type"])
                .iter()
                .filter_map(Value::as_str),
        );
        for value in get_array_items(&schema["enum"])
            .iter()
            .chain(schema.get("const"))
        {
            self.types.extend(
                ["string", "number", "boolean"]
                    .into_iter()
                    .find(|name| has_type(value, name)),
            );
        }
    }

    fn choose_type(&self) -> Option<ColumnType> {
        COLUMN_TYPES
            .into_iter()
            .find(|(name, _)| self.types.contains(name))
            .map(|(_, column_type)| column_type)
    }
}
