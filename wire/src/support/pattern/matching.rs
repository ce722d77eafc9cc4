//! Matches a JSON value against a pattern.

use std::cmp::Ordering;

use serde_json::Value;

use super::compiled;
use super::mismatch::{MatchFailure, Mismatch};
use super::operators::{as_list, describe_operator, describe_pattern, is_operator};
use crate::jsonrpc::raw_json::parse_value;

/// Compares two values deeply. `1` and `1.0` are equal.
pub fn is_equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) if left.is_f64() || right.is_f64() => {
            left.as_f64() == right.as_f64()
        }
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len()
                && left
                    .iter()
                    .zip(right)
                    .all(|(left, right)| is_equal(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left
                    .iter()
                    .all(|(key, left)| right.get(key).is_some_and(|right| is_equal(left, right)))
        }
        _ => left == right,
    }
}

/// Returns whether `value` has the JSON Schema type `name`. An unknown name matches nothing.
pub fn has_type(value: &Value, name: &str) -> bool {
    match name {
        "string" => value.is_string(),
        "number" => value.is_number(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        "boolean" => value.is_boolean(),
        "object" => value.is_object(),
        "array" => value.is_array(),
        "null" => value.is_null(),
        _ => false,
    }
}

pub fn matches(pattern: &Value, value: &Value) -> bool {
    matches_optional(pattern, Some(value))
}

/// Like [`matches`]. `value` is `None` for a missing member.
pub fn matches_optional(pattern: &Value, value: Option<&Value>) -> bool {
    match_value::<()>(pattern, value).is_ok()
}

/// An object that is expensive to build as a whole, and whose members are computed on demand.
pub trait LazyObject {
    fn get_member(&self, key: &str) -> Option<&Value>;
    fn to_value(&self) -> Value;

    /// Like [`matches`], but builds the whole object only for an operator that needs it.
    fn matches_pattern(&self, pattern: &Value) -> bool {
        let Value::Object(members) = pattern else {
            return matches(pattern, &self.to_value());
        };
        members.iter().all(|(key, operand)| match key.as_str() {
            _ if !is_operator(key, operand) => matches_optional(operand, self.get_member(key)),
            "$not" => !self.matches_pattern(operand),
            "$any" => as_list(operand)
                .iter()
                .any(|pattern| self.matches_pattern(pattern)),
            "$all" => as_list(operand)
                .iter()
                .all(|pattern| self.matches_pattern(pattern)),
            _ => apply_operator::<()>(key, operand, Some(&self.to_value())).is_ok(),
        })
    }

    fn check_pattern(&self, pattern: &Value) -> Result<(), Mismatch> {
        if self.matches_pattern(pattern) {
            Ok(())
        } else {
            check_value(pattern, Some(&self.to_value()))
        }
    }
}

/// Returns the first mismatch between `value` and `pattern`. `value` is `None` for a missing
/// member.
pub fn check_value(pattern: &Value, value: Option<&Value>) -> Result<(), Mismatch> {
    match_value(pattern, value)
}

fn match_value<M: MatchFailure>(pattern: &Value, value: Option<&Value>) -> Result<(), M> {
    match (pattern, value) {
        (Value::Object(members), _) if !members.is_empty() => members
            .iter()
            .try_for_each(|(key, operand)| match_member(key, operand, value)),
        (Value::Object(_), Some(Value::Object(_))) => Ok(()),
        (Value::Array(patterns), Some(Value::Array(items))) if patterns.len() == items.len() => {
            match_items(patterns.iter().zip(items))
        }
        (_, Some(value)) if is_equal(pattern, value) => Ok(()),
        _ => Err(M::from_mismatch(|| {
            Mismatch::new(describe_pattern(pattern), value)
        })),
    }
}

/// Matches `value` against one member of an object pattern.
fn match_member<M: MatchFailure>(
    key: &str,
    operand: &Value,
    value: Option<&Value>,
) -> Result<(), M> {
    if is_operator(key, operand) {
        return apply_operator(key, operand, value);
    }

    let Some(Value::Object(object)) = value else {
        return Err(M::from_mismatch(|| Mismatch::new("an object", value)));
    };
    match_value::<M>(operand, object.get(key)).map_err(|failure| failure.prepend_path(key))
}

/// Matches the items of an array. Each of `pairs` is a pattern and its item.
fn match_items<'a, M: MatchFailure>(
    pairs: impl Iterator<Item = (&'a Value, &'a Value)>,
) -> Result<(), M> {
    pairs.enumerate().try_for_each(|(index, (pattern, item))| {
        match_value::<M>(pattern, Some(item))
            .map_err(|failure| failure.prepend_path(format_args!("[{index}]")))
    })
}

/// Orders `value` against the operand of `$min` or `$max`. Strings, such as dates, are ordered as
/// text.
fn compare_with_bound(value: &Value, bound: &Value) -> Option<Ordering> {
    match (value, bound) {
        (Value::String(text), Value::String(bound)) => Some(text.cmp(bound)),
        _ => value.as_f64()?.partial_cmp(&bound.as_f64()?),
    }
}

fn get_length(value: &Value) -> Option<u64> {
    match value {
        Value::String(text) => Some(text.chars().count() as u64),
        Value::Array(items) => Some(items.len() as u64),
        Value::Object(members) => Some(members.len() as u64),
        _ => None,
    }
}

fn apply_operator<M: MatchFailure>(
    operator: &str,
    operand: &Value,
    value: Option<&Value>,
) -> Result<(), M> {
    let is_match = match (operator, value) {
        ("$absent", _) => value.is_none() == (operand == true),
        ("$not", _) => !matches_optional(operand, value),
        ("$any", _) => as_list(operand)
            .iter()
            .any(|pattern| matches_optional(pattern, value)),
        ("$all", _) => {
            return as_list(operand)
                .iter()
                .try_for_each(|pattern| match_value(pattern, value));
        }
        ("$each", Some(Value::Array(items))) => {
            return match_items(items.iter().map(|item| (operand, item)));
        }
        ("$contains", Some(Value::Array(items))) => items.iter().any(|item| matches(operand, item)),
        ("$contains", Some(Value::String(text))) => {
            operand.as_str().is_some_and(|part| text.contains(part))
        }
        ("$regex", Some(Value::String(text))) => operand
            .as_str()
            .and_then(compiled::compile_regex)
            .is_some_and(|regex| regex.is_match(text)),
        ("$json", Some(Value::String(text))) => match parse_value(text) {
            Ok(parsed) => {
                return match_value::<M>(operand, Some(&parsed))
                    .map_err(|failure| failure.prepend_path(operator));
            }
            Err(_) => false,
        },
        ("$schema", Some(value)) => {
            return compiled::check_schema(operand, value)
                .map_err(|failure| M::from_mismatch(|| failure));
        }
        ("$length", Some(value)) => {
            get_length(value).is_some_and(|length| Some(length) == operand.as_u64())
        }
        ("$exact", Some(value)) => is_equal(operand, value),
        ("$type", Some(value)) => as_list(operand)
            .iter()
            .filter_map(Value::as_str)
            .any(|name| has_type(value, name)),
        ("$min", Some(value)) => compare_with_bound(value, operand).is_some_and(Ordering::is_ge),
        ("$max", Some(value)) => compare_with_bound(value, operand).is_some_and(Ordering::is_le),
        ("$min-length", Some(value)) => {
            get_length(value).is_some_and(|length| Some(length) >= operand.as_u64())
        }
        ("$max-length", Some(value)) => {
            get_length(value).is_some_and(|length| Some(length) <= operand.as_u64())
        }
        _ => false,
    };

    is_match.ok_or_else(|| {
        M::from_mismatch(|| Mismatch::new(describe_operator(operator, operand), value))
    })
}
