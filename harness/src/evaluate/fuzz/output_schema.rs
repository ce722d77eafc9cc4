//! Validates a result against the tool's outputSchema, as the specification requires and as the
//! TypeScript SDK does.

use std::collections::HashSet;

use mcproof_wire::Revision;
use mcproof_wire::protocol::shape;
use mcproof_wire::support::pattern::format_value;
use serde_json::{Value, json};

use super::checks::{OUTPUT_FORMAT, OUTPUT_SCHEMA};
use super::model::{AnsweredCall, Defect, decode_segment, nest_pattern};
use crate::hosts::predict::OutputSchema;
use crate::hosts::profile::OutputValidator;
use crate::load::requirements::Level;
use crate::schema::{CompiledSchema, walk_schema};

pub struct OutputOracle<'a> {
    schema: &'a Value,
    /// `None` if the schema is invalid, which `check` reports.
    compiled: Option<CompiledSchema>,
    host_validators: OutputSchema<'a>,
    /// The names of the properties anywhere in the schema.
    property_names: HashSet<&'a str>,
}

impl<'a> OutputOracle<'a> {
    /// Returns `None` if `tool` has no outputSchema in `revision`.
    pub fn new(tool: &'a Value, revision: Revision) -> Option<Self> {
        let schema = &tool["outputSchema"];
        if !schema.is_object() || !shape::has_field("Tool", "outputSchema", revision) {
            return None;
        }

        let mut property_names = HashSet::new();
        walk_schema(schema, "", &mut |_, subschema| {
            let properties = subschema["properties"].as_object().into_iter().flatten();
            property_names.extend(properties.map(|(name, _)| name.as_str()));
        });
        Some(Self {
            schema,
            compiled: CompiledSchema::new(schema, revision),
            host_validators: OutputSchema::new(tool),
            property_names,
        })
    }

    pub fn find_defect(&self, call: &AnsweredCall<'_>) -> Option<Defect> {
        let Some(structured) = call.result.get("structuredContent") else {
            return call.has_succeeded().then(report_missing_content);
        };

        let defect = self
            .find_schema_violation(structured)
            .or_else(|| self.find_format_violation(call.result))?;
        if call.has_succeeded() {
            return Some(defect);
        }
        // The specification does not say that the outputSchema applies to an error.
        let key = "error result".into();
        let expected = format!("{}, also in an error result", defect.expected);
        let defect = Defect {
            key,
            expected,
            ..defect
        };
        Some(defect.with_level(Level::Should))
    }

    fn find_schema_violation(&self, structured: &Value) -> Option<Defect> {
        let mismatch = self.compiled.as_ref()?.find_mismatch(structured).ok()??;
        let key = self.generalize_pointer(&mismatch.path);
        let defect = Defect::new(&OUTPUT_SCHEMA, key, mismatch.expected, &mismatch.observed);

        // `mcproof test` validates each result against the current outputSchema, so the test passes
        // whether the fix changes the result or the schema. It does not validate error results.
        let defect = defect.with_path(format!("result.structuredContent{}", mismatch.path));
        let conforming = json!({"$any": [{"$absent": true}, {"$schema": self.schema}]});
        let pattern = json!({"$any": [
            {"$absent": true},
            {"isError": {"$not": true}},
            {"structuredContent": conforming},
        ]});
        Some(defect.require("result", pattern))
    }

    fn find_format_violation(&self, result: &Value) -> Option<Defect> {
        let validators = &self.host_validators;
        let violation = validators.find_violation(OutputValidator::Ajv, result)?;
        let value = result.pointer(&violation.pointer)?;
        let pointer = violation.pointer.trim_start_matches("/structuredContent");

        let key = self.generalize_pointer(pointer);
        let expected = format!("what the schema allows ({})", violation.detail);
        let defect = Defect::new(&OUTPUT_FORMAT, key, expected, &format_value(Some(value)));
        let pattern = nest_pattern(result, &violation.pointer, build_similar_pattern(value));
        let defect = defect.with_path(format!("result.structuredContent{pointer}"));
        Some(defect.forbid("result", pattern))
    }

    /// Replaces the indexes in `pointer`, and the keys that the schema does not name, with `*`.
    fn generalize_pointer(&self, pointer: &str) -> String {
        let segments = pointer.split('/').skip(1).map(|segment| {
            let is_named = self.property_names.contains(&*decode_segment(segment));
            if is_named { segment } else { "*" }
        });
        segments.flat_map(|segment| ["/", segment]).collect()
    }
}

fn report_missing_content() -> Defect {
    let expected = "structuredContent, since the tool has an outputSchema";
    Defect::new(&OUTPUT_SCHEMA, "missing", expected, "none")
}

/// Returns a pattern for `value`. In a string with a time of day, any digits match, since the
/// current time differs in each run.
fn build_similar_pattern(value: &Value) -> Value {
    match value.as_str() {
        Some(text) if text.contains(':') => {
            let escaped = regex::escape(text);
            let source = escaped.replace(|character: char| character.is_ascii_digit(), "[0-9]");
            json!({"$regex": format!("^{source}$")})
        }
        _ => json!({"$exact": value}),
    }
}
