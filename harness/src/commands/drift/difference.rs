//! One difference between two declarations, and the text that describes how a value changed.

use mcproof_wire::support::text::truncate;
use serde_json::Value;

use super::word_diff::render_word_diff;
use crate::report::Severity;

/// The length to which a value is truncated in [`Difference::reason`].
const MAX_QUOTED_BYTES: usize = 100;
/// How much of a truncated value is shown before the first byte that differs.
const CONTEXT_BYTES: usize = 24;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Difference {
    pub severity: Severity,
    pub path: String,
    pub reason: String,
}

impl Difference {
    pub fn new(severity: Severity, path: &str, reason: impl Into<String>) -> Self {
        Self {
            severity,
            path: path.into(),
            reason: reason.into(),
        }
    }
}

pub fn join_path(path: &str, name: &str) -> String {
    if path.is_empty() {
        name.into()
    } else {
        format!("{path}.{name}")
    }
}

/// Returns the keys of `old`, and then the keys that only `new` has.
pub fn iter_all_keys<'a>(old: &'a Value, new: &'a Value) -> impl Iterator<Item = &'a str> {
    let iter_keys = |value: &'a Value| {
        value
            .as_object()
            .into_iter()
            .flat_map(|members| members.keys())
    };
    iter_keys(old)
        .chain(iter_keys(new).filter(|key| old.get(key).is_none()))
        .map(String::as_str)
}

/// Like [`describe_value_change`], but returns a word diff if `key` names a member that contains
/// prose.
pub fn describe_change(key: &str, old: Option<&Value>, new: Option<&Value>) -> String {
    if matches!(key, "description" | "instructions")
        && let (Some(Value::String(old_text)), Some(Value::String(new_text))) = (old, new)
        && let Some(word_diff) = render_word_diff(old_text, new_text)
    {
        return format!("changed: {word_diff}");
    }
    describe_value_change(old, new)
}

/// Returns a clause such as `changed from 1 to 2`. Long values are quoted from just before their
/// first difference.
pub fn describe_value_change(old: Option<&Value>, new: Option<&Value>) -> String {
    match (old.map(Value::to_string), new.map(Value::to_string)) {
        (Some(old), Some(new)) => {
            let common_bytes = old
                .bytes()
                .zip(new.bytes())
                .take_while(|(old_byte, new_byte)| old_byte == new_byte)
                .count();
            let is_long = old.len().max(new.len()) > MAX_QUOTED_BYTES;
            let start = if is_long {
                old.floor_char_boundary(common_bytes.saturating_sub(CONTEXT_BYTES))
            } else {
                0
            };
            let ellipsis = if start > 0 { "…" } else { "" };
            format!(
                "changed from {ellipsis}{} to {ellipsis}{}",
                truncate(&old[start..], MAX_QUOTED_BYTES),
                truncate(&new[start..], MAX_QUOTED_BYTES)
            )
        }
        (Some(old), None) => format!("was removed (it was {})", truncate(&old, MAX_QUOTED_BYTES)),
        (None, new) => format!(
            "was added: {}",
            truncate(&new.unwrap_or_default(), MAX_QUOTED_BYTES)
        ),
    }
}
