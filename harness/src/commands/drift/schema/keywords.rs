//! Classifies and validates JSON Schema keywords for the comparison.

use serde_json::Value;

use super::undecidable::UndecidableReason;
use crate::schema::walk_schema;
use crate::transcript::get_array_items;

/// The JSON types. An integer is treated as a number with an additional constraint.
pub const TYPES: [&str; 6] = ["object", "array", "string", "number", "boolean", "null"];
const KNOWN_DIALECTS: [&str; 5] = ["2020-12", "2019-09", "draft-07", "draft-06", "draft-04"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeywordRole {
    /// The keyword restricts which values are valid.
    Constraint,
    /// The keyword identifies the schema, or contains definitions.
    Structure,
    /// The keyword informs people, models or hosts. Every unknown keyword is an annotation.
    Annotation,
}

/// The constraints that are compared only for equality. The keywords of one group depend on each
/// other.
pub const OPAQUE_KEYWORD_GROUPS: [&[&str]; 6] = [
    &["not"],
    &["if", "then", "else"],
    &["contains", "minContains", "maxContains"],
    &["dependencies"],
    &["dependentRequired"],
    &["dependentSchemas"],
];

/// The constraints on a single string, number or boolean.
pub const SCALAR_KEYWORDS: [&str; 9] = [
    "type",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
];

/// Returns whether `value` is valid for the constraint `keyword`, or `None` if `keyword` is not a
/// constraint.
fn is_well_formed(keyword: &str, value: &Value) -> Option<bool> {
    let is_type = |name: &Value| name == "integer" || TYPES.iter().any(|known| name == known);
    let is_schema = value.is_object() || value.is_boolean();
    Some(match keyword {
        "type" => is_type(value) || value.is_array() && get_array_items(value).iter().all(is_type),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
            value.is_number()
        }
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" => {
            value.is_u64()
        }
        "$ref" | "pattern" | "format" => value.is_string(),
        "enum" | "allOf" | "anyOf" | "oneOf" | "prefixItems" => value.is_array(),
        "required" => value.is_array() && get_array_items(value).iter().all(Value::is_string),
        "properties" | "patternProperties" => value.is_object(),
        "additionalProperties" | "additionalItems" | "propertyNames" => is_schema,
        "items" => is_schema || value.is_array(),
        "uniqueItems" => value.is_boolean(),
        "const" => true,
        _ => {
            return OPAQUE_KEYWORD_GROUPS
                .iter()
                .any(|group| group.contains(&keyword))
                .then_some(true);
        }
    })
}

pub fn get_role(keyword: &str) -> KeywordRole {
    match keyword {
        "$schema" | "$id" | "$anchor" | "$defs" | "definitions" => KeywordRole::Structure,
        _ if is_well_formed(keyword, &Value::Null).is_some() => KeywordRole::Constraint,
        _ => KeywordRole::Annotation,
    }
}

/// Rejects an invalid keyword, and a keyword whose effect cannot be determined from the keyword
/// alone.
pub fn validate_keyword(
    keyword: &str,
    value: &Value,
    dialect: Option<&str>,
) -> Result<(), UndecidableReason> {
    if matches!(keyword, "unevaluatedProperties" | "unevaluatedItems") {
        return Err(UndecidableReason::ContextDependentKeyword {
            keyword: keyword.into(),
        });
    }
    if is_well_formed(keyword, value) == Some(false) {
        return Err(UndecidableReason::InvalidKeyword {
            keyword: keyword.into(),
        });
    }

    let dialects_without_keyword: &[&str] = match keyword {
        "prefixItems" => &["draft-0", "2019-09"],
        "const" | "propertyNames" => &["draft-04"],
        _ => &[],
    };
    if dialect.is_some_and(|uri| {
        dialects_without_keyword
            .iter()
            .any(|name| uri.contains(name))
    }) {
        return Err(UndecidableReason::KeywordNotInDialect {
            keyword: keyword.into(),
        });
    }
    Ok(())
}

/// Rejects a document whose dialect is unknown, or whose references may not be relative to its
/// root.
pub fn validate_document(root: &Value) -> Result<(), UndecidableReason> {
    if root["$schema"]
        .as_str()
        .is_some_and(|uri| !KNOWN_DIALECTS.iter().any(|name| uri.contains(name)))
    {
        return Err(UndecidableReason::UnknownDialect);
    }

    let mut has_reference = false;
    let mut has_nested_id = false;
    let mut has_dynamic_reference = false;
    walk_schema(root, "", &mut |path, schema| {
        has_reference |= schema["$ref"].is_string();
        has_nested_id |=
            !path.is_empty() && (schema["$id"].is_string() || schema["id"].is_string());
        has_dynamic_reference |=
            schema["$dynamicRef"].is_string() || schema["$recursiveRef"].is_string();
    });

    if has_dynamic_reference || (has_reference && has_nested_id) {
        return Err(UndecidableReason::ContextDependentReference);
    }
    Ok(())
}
