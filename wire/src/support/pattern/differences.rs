//! Lists all differences between a value and a pattern or another value, for a diff.

use serde_json::{Value, json};

use super::matching::{check_value, is_equal};
use super::mismatch::Mismatch;
use super::operators::is_operator;
use crate::jsonrpc::raw_json::parse_value;
use crate::support::text::format_value;

/// Limits both the length of a diff and the work to compute it.
const MAX_DIFFERENCES: usize = 20;

/// Takes up to [`MAX_DIFFERENCES`] from `groups`, which is consumed lazily.
fn collect_differences(groups: impl Iterator<Item = Vec<Mismatch>>) -> Vec<Mismatch> {
    groups.flatten().take(MAX_DIFFERENCES).collect()
}

fn prefix_paths(prefix: &str, mismatches: Vec<Mismatch>) -> Vec<Mismatch> {
    mismatches
        .into_iter()
        .map(|mismatch| mismatch.with_path_prefix(prefix))
        .collect()
}

/// Returns the differences between `value` and `pattern`. The list is empty exactly when
/// [`check_value`] passes.
pub fn find_differences(pattern: &Value, value: Option<&Value>) -> Vec<Mismatch> {
    let Err(first_mismatch) = check_value(pattern, value) else {
        return Vec::new();
    };
    match (pattern, value) {
        (Value::Object(members), Some(value)) if !members.is_empty() => collect_differences(
            members
                .iter()
                .map(|(key, operand)| find_member_differences(key, operand, value)),
        ),
        (Value::Array(patterns), Some(Value::Array(items))) if patterns.len() == items.len() => {
            let pairs = patterns.iter().zip(items).enumerate();
            collect_differences(pairs.map(|(index, (pattern, item))| {
                prefix_paths(&format!("[{index}]"), find_differences(pattern, Some(item)))
            }))
        }
        _ => vec![first_mismatch],
    }
}

fn find_member_differences(key: &str, operand: &Value, value: &Value) -> Vec<Mismatch> {
    if key == "$exact" {
        return find_exact_differences(Some(operand), Some(value));
    }
    if key == "$json"
        && let Some(Ok(parsed)) = value.as_str().map(parse_value)
    {
        return prefix_paths(key, find_differences(operand, Some(&parsed)));
    }
    if is_operator(key, operand) || !value.is_object() {
        return check_value(&json!({key: operand}), Some(value))
            .err()
            .into_iter()
            .collect();
    }
    prefix_paths(key, find_differences(operand, value.get(key)))
}

/// Returns the differences between two values. No key is an operator, and the order of members is
/// ignored.
pub fn find_exact_differences(expected: Option<&Value>, observed: Option<&Value>) -> Vec<Mismatch> {
    match (expected, observed) {
        (Some(expected), Some(observed)) if is_equal(expected, observed) => Vec::new(),
        (None, None) => Vec::new(),
        (Some(Value::Object(expected)), Some(Value::Object(observed))) => {
            let keys = expected
                .keys()
                .chain(observed.keys().filter(|key| !expected.contains_key(*key)));
            collect_differences(keys.map(|key| {
                prefix_paths(
                    key,
                    find_exact_differences(expected.get(key), observed.get(key)),
                )
            }))
        }
        (Some(Value::Array(expected)), Some(Value::Array(observed))) => {
            let indexes = 0..expected.len().max(observed.len());
            collect_differences(indexes.map(|index| {
                prefix_paths(
                    &format!("[{index}]"),
                    find_exact_differences(expected.get(index), observed.get(index)),
                )
            }))
        }
        (Some(Value::String(expected)), Some(Value::String(observed)))
            if expected.contains('\n') && observed.contains('\n') =>
        {
            vec![find_first_different_line(expected, observed)]
        }
        _ => vec![Mismatch::new(format_value(expected), observed)],
    }
}

/// Reports one line of a multi-line text, because a report shows only the start of a long text,
/// which may not differ.
fn find_first_different_line(expected: &str, observed: &str) -> Mismatch {
    let line_pairs = expected.split('\n').zip(observed.split('\n'));
    let line_index = line_pairs
        .take_while(|(expected_line, observed_line)| expected_line == observed_line)
        .count();
    let get_line = |text: &str| text.split('\n').nth(line_index).map(Value::from);

    let mismatch = Mismatch::new(
        format_value(get_line(expected).as_ref()),
        get_line(observed).as_ref(),
    );
    mismatch.with_path_prefix(&format!("[line {}]", line_index + 1))
}
