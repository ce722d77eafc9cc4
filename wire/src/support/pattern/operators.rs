//! The names of the pattern operators, and the description of a pattern in English.

use serde_json::Value;

pub const OPERATORS: [&str; 16] = [
    "$absent",
    "$all",
    "$any",
    "$contains",
    "$each",
    "$exact",
    "$json",
    "$length",
    "$max",
    "$max-length",
    "$min",
    "$min-length",
    "$not",
    "$regex",
    "$schema",
    "$type",
];

/// Returns whether the member `key` is an operator. `$schema` with a URI is an ordinary member, as
/// in a tool's schema.
pub fn is_operator(key: &str, operand: &Value) -> bool {
    key.starts_with('$') && OPERATORS.contains(&key) && !(key == "$schema" && operand.is_string())
}

/// Returns the items of `operand`, or `operand` itself if it is not an array.
pub fn as_list(operand: &Value) -> &[Value] {
    operand
        .as_array()
        .map_or(std::slice::from_ref(operand), Vec::as_slice)
}

/// Describes `pattern` in English, to follow the word "expected".
pub fn describe_pattern(pattern: &Value) -> String {
    let Value::Object(members) = pattern else {
        return pattern.to_string();
    };

    let mut parts = Vec::new();
    for (key, operand) in members {
        if is_operator(key, operand) {
            parts.push(describe_operator(key, operand));
        } else {
            parts.push(format!("{key}: {}", describe_pattern(operand)));
        }
    }

    match members.keys().next() {
        None => "an object".into(),
        Some(key) if key.starts_with('$') => parts.join(" and "),
        Some(_) => format!("{{{}}}", parts.join(", ")),
    }
}

pub fn describe_operator(operator: &str, operand: &Value) -> String {
    let join_operands = |separator| {
        as_list(operand)
            .iter()
            .map(describe_pattern)
            .collect::<Vec<_>>()
            .join(separator)
    };
    match operator {
        "$absent" => if operand == true {
            "nothing"
        } else {
            "a value"
        }
        .into(),
        "$not" => format!("anything but {}", describe_pattern(operand)),
        "$any" => join_operands(" or "),
        "$all" => join_operands(" and "),
        "$each" => format!("a list in which each item is {}", describe_pattern(operand)),
        "$contains" => format!("something that contains {}", describe_pattern(operand)),
        "$regex" => format!("text that matches {operand}"),
        "$type" => format!("type {}", join_operands(" or ").replace('"', "")),
        "$json" => format!("text that holds JSON like {}", describe_pattern(operand)),
        "$schema" => format!("a value that fits the schema {operand}"),
        "$length" => format!("a length of {operand}"),
        "$min" => format!("at least {operand}"),
        "$max" => format!("at most {operand}"),
        "$min-length" => format!("a length of at least {operand}"),
        "$max-length" => format!("a length of at most {operand}"),
        _ => format!("exactly {operand}"),
    }
}
