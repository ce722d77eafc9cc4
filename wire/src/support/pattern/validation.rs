//! Finds errors in a pattern itself. Such a pattern would otherwise silently match nothing, or
//! everything.

use serde_json::Value;

use super::compiled;
use super::mismatch::join_path;
use super::operators::{OPERATORS, as_list, is_operator};

const TYPES: [&str; 7] = [
    "string", "number", "integer", "boolean", "object", "array", "null",
];

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct PatternError {
    pub path: String,
    pub message: String,
    /// The key that caused the error, if it starts with `$` but is not an operator.
    pub unknown_operator: Option<String>,
}

pub fn validate(pattern: &Value) -> Result<(), PatternError> {
    find_error(pattern).map_or(Ok(()), Err)
}

pub fn find_error(pattern: &Value) -> Option<PatternError> {
    let add_prefix = |prefix: &str, error: PatternError| PatternError {
        path: join_path(prefix, &error.path),
        ..error
    };
    match pattern {
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(index, item)| Some(add_prefix(&format!("[{index}]"), find_error(item)?))),
        Value::Object(members) => members
            .iter()
            .find_map(|(key, operand)| Some(add_prefix(key, find_member_error(key, operand)?))),
        _ => None,
    }
}

fn find_member_error(key: &str, operand: &Value) -> Option<PatternError> {
    if !is_operator(key, operand) {
        if !key.starts_with('$') || matches!(key, "$ref" | "$schema" | "$defs" | "$id") {
            return find_error(operand);
        }
        let message = format!(
            "unknown operator `{key}`; the operators are {}",
            OPERATORS.join(", ")
        );
        return Some(PatternError {
            path: String::new(),
            message,
            unknown_operator: Some(key.into()),
        });
    }

    // Skip an operand with a `${...}` variable, because its value is not known yet.
    if operand.to_string().contains("${") && (operand.is_string() || key == "$schema") {
        return None;
    }

    let is_type = |name: &Value| TYPES.iter().any(|type_name| name == type_name);
    let expected = match key {
        "$absent" if !operand.is_boolean() => "true or false".into(),
        "$length" | "$min-length" | "$max-length" if !operand.is_u64() => "a whole number".into(),
        "$min" | "$max" if !operand.is_number() && !operand.is_string() => {
            "a number or a string".into()
        }
        "$type" if !as_list(operand).iter().all(is_type) => {
            format!("one of \"{}\"", TYPES.join("\", \""))
        }
        "$regex" if operand.as_str().and_then(compiled::compile_regex).is_none() => {
            "a regular expression of moderate size".into()
        }
        "$schema" => format!(
            "a valid JSON Schema ({})",
            compiled::compile_schema(operand).err()?
        ),
        "$exact" => return None,
        _ => return find_error(operand),
    };
    Some(PatternError {
        path: String::new(),
        message: format!("`{key}` takes {expected}, not {operand}"),
        unknown_operator: None,
    })
}
