//! Queries on the input schema of a tool or form.

use mcproof_wire::Revision;
use serde_json::{Value, json};

use super::example_values::get_format_example;
use super::path_parameters::{PathKind, classify_parameter};
use super::schema_view::SchemaView;
use crate::schema::{CompiledSchema, resolve_reference};
use crate::transcript::get_array_items;

/// The limit on a chain of references and alternatives.
const MAX_INDIRECTIONS: usize = 8;

/// The root of a schema, against which the references in its subschemas are resolved.
#[derive(Clone, Copy)]
pub struct InputSchema<'a> {
    pub root: &'a Value,
}

impl<'a> InputSchema<'a> {
    /// Follows `$ref`, or else the first alternative that is not `null`, until it reaches a
    /// concrete schema.
    pub fn resolve(self, mut schema: &'a Value) -> &'a Value {
        for _ in 0..MAX_INDIRECTIONS {
            if schema.get("properties").is_some() {
                break;
            }
            let referenced = schema["$ref"]
                .as_str()
                .and_then(|reference| resolve_reference(self.root, reference));
            let mut alternatives = ["anyOf", "oneOf", "allOf"]
                .into_iter()
                .flat_map(|keyword| get_array_items(&schema[keyword]));
            let alternative = alternatives.find(|alternative| alternative["type"] != "null");
            let Some(next) = referenced.or(alternative) else {
                break;
            };
            schema = next;
        }
        schema
    }

    /// Returns the view of the items if `variant` is an array, and otherwise `variant` itself.
    pub fn get_element(self, variant: &SchemaView<'a>) -> SchemaView<'a> {
        if variant.get_type() != "array" {
            return variant.clone();
        }
        let item = variant.get_item(variant.count_tuple_items());
        item.get_variant(self.root, 0).unwrap_or_default()
    }

    /// Returns the kind of path that the parameter `name` takes, if it is a string or an array of
    /// strings.
    pub fn classify_path(self, variant: &SchemaView<'a>, name: &str) -> Option<PathKind> {
        let element = self.get_element(variant);
        let format = element.get_text("format");
        let is_free_text = matches!(element.get_type(), "string" | "") && !element.has_choices();
        if name.is_empty() || !is_free_text || get_format_example(format).is_some() {
            return None;
        }

        let description = variant.get("description").as_str();
        classify_parameter(
            name,
            format,
            description.unwrap_or(element.get_text("description")),
        )
    }

    pub fn is_output_path(self, property: &'a Value, name: &str) -> bool {
        SchemaView::new(property)
            .get_variant(self.root, 0)
            .and_then(|variant| self.classify_path(&variant, name))
            .is_some_and(|kind| kind != PathKind::File)
    }
}

/// Returns whether `value` matches `property`, a subschema of `root`. A subschema that does not
/// compile accepts any value.
pub fn fits_property(root: &Value, property: &Value, value: &Value, revision: Revision) -> bool {
    let mut schema = json!({"allOf": [property]});
    for keyword in ["$schema", "$defs", "definitions"] {
        if let Some(member) = root.get(keyword) {
            schema[keyword] = member.clone();
        }
    }
    CompiledSchema::new(&schema, revision).is_none_or(|schema| schema.accepts(value) == Ok(true))
}

pub fn iter_properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

/// Returns the first `type` of `schema` that is not `null`, or an empty string if its type is
/// unknown.
pub fn get_schema_type(schema: &Value) -> &str {
    let listed_type = get_array_items(&schema["type"])
        .iter()
        .filter_map(Value::as_str)
        .find(|name| *name != "null");
    let implied_type = if schema.get("properties").is_some() {
        "object"
    } else {
        ""
    };
    schema["type"]
        .as_str()
        .or(listed_type)
        .unwrap_or(implied_type)
}

pub fn is_required(object_schema: &Value, name: &str) -> bool {
    get_array_items(&object_schema["required"])
        .iter()
        .any(|required_name| required_name == name)
}
