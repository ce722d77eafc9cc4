//! Decides how serious it is that a call with invalid arguments succeeded. The levels are those of
//! `tools/missing-argument` and its siblings in the catalogue.

use mcproof_wire::support::pattern::format_value;
use serde_json::Value;

use super::checks::INVALID_INPUT_ACCEPTED;
use super::model::{Defect, InputViolation, decode_segment};
use crate::load::requirements::Level;
use crate::schema::resolve_reference;
use crate::transcript::get_array_items;

/// The limit on a chain of `$ref`s.
const MAX_REFERENCES: usize = 16;

/// The subschema of one argument.
struct Parameter<'a> {
    /// `null` if only a combinator leads to it.
    schema: &'a Value,
    /// The parameter and each of its parents is required, or the tool requires nothing.
    is_needed: bool,
}

pub fn find_accepted_violation(
    input_schema: &Value,
    arguments: &Value,
    violation: InputViolation<'_>,
) -> Option<Defect> {
    let InputViolation { pointer, keyword } = violation;
    let parameter = find_parameter(input_schema, pointer);
    let value = arguments.pointer(pointer);

    let level = match (keyword, value) {
        // SDKs drop unknown members, and a format is only an annotation.
        ("additionalProperties" | "unevaluatedProperties" | "format", _) => return None,
        ("required", _) if has_default(&parameter, value) => return None,
        ("required", _) if !parameter.schema.is_null() => Level::Must,
        // SDKs treat null as absent.
        (_, Some(Value::Null)) => return None,
        ("type" | "anyOf" | "oneOf", Some(value)) if is_coercible(&parameter, value) => {
            return None;
        }
        ("type", Some(_)) if parameter.is_needed && !parameter.schema.is_null() => Level::Must,
        ("enum", Some(Value::String(text))) if is_unknown_choice(&parameter, text) => Level::Must,
        ("enum", Some(Value::String(_))) if !parameter.schema.is_null() => return None,
        _ => Level::Advice,
    };

    let expected = format!("an error, since the arguments violate `{keyword}` at `{pointer}`");
    let observed = format!("a successful result for {}", format_value(Some(arguments)));
    let key = format!("{keyword} {level}");
    let defect = Defect::new(&INVALID_INPUT_ACCEPTED, key, expected, &observed);
    Some(defect.with_level(level).require("succeeded", false.into()))
}

fn find_parameter<'a>(root: &'a Value, pointer: &str) -> Parameter<'a> {
    let mut schema = follow_references(root, root);
    let requires_nothing = get_array_items(&schema["required"]).is_empty();
    let mut is_required = true;

    for segment in pointer.split('/').skip(1) {
        let name = decode_segment(segment);
        if let Some(property) = schema["properties"].get(&name) {
            is_required &= get_array_items(&schema["required"]).contains(&name.into());
            schema = follow_references(root, property);
        } else {
            schema = follow_references(root, &schema["items"]);
        }
    }
    Parameter {
        schema,
        is_needed: is_required || requires_nothing,
    }
}

fn follow_references<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    let chain = std::iter::successors(Some(schema), |schema| {
        resolve_reference(root, schema["$ref"].as_str()?)
    });
    chain.take(MAX_REFERENCES).last().unwrap_or(schema)
}

/// Returns whether the missing member has a default. `value` is `None` if `parameter` is that
/// member, and otherwise the object that lacks it.
fn has_default(parameter: &Parameter<'_>, value: Option<&Value>) -> bool {
    let schema = parameter.schema;
    let Some(object) = value else {
        return schema.get("default").is_some();
    };
    let names = get_array_items(&schema["required"]).iter();
    names
        .filter_map(Value::as_str)
        .filter(|name| object.get(name).is_none())
        .all(|name| schema["properties"][name].get("default").is_some())
}

/// Returns whether a lenient validator could convert `value` to the type of `parameter`.
fn is_coercible(parameter: &Parameter<'_>, value: &Value) -> bool {
    let expected_type = parameter.schema["type"].as_str().unwrap_or_default();
    match (value, expected_type) {
        (Value::Object(_), _) => false,
        (Value::Array(items), _) => items.len() == 1,
        (Value::String(text), "number" | "integer") => {
            text.trim().is_empty() || text.trim().parse::<f64>().is_ok()
        }
        (Value::String(_), _) => true,
        (_, "array" | "object") => false,
        _ => true,
    }
}

/// Servers often accept a choice in another case, or take an empty string for none.
fn is_unknown_choice(parameter: &Parameter<'_>, text: &str) -> bool {
    let choices = get_array_items(&parameter.schema["enum"]);
    let mut names = choices.iter().filter_map(Value::as_str);
    let is_similar = text.is_empty() || names.any(|name| name.eq_ignore_ascii_case(text.trim()));
    !choices.is_empty() && !is_similar
}
