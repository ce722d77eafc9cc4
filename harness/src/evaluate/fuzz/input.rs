//! What the caller has sent, so that an oracle does not blame the server for returning it.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::sync::LazyLock;

use heck::ToSnakeCase;
use regex::Regex;
use serde_json::Value;

use super::signatures::compile_pattern;

/// The limit on the values that a history keeps.
const MAX_HISTORY_VALUES: usize = 4096;
/// A history keeps this many bytes of each value.
const MAX_VALUE_BYTES: usize = 128;
/// A number of this magnitude can cause an overflow or a loss of precision in any arithmetic.
const MIN_EXTREME_MAGNITUDE: f64 = i32::MAX as f64;
/// A string of this length can make a result large.
const MIN_LONG_TEXT_BYTES: usize = 1000;
/// A number of this magnitude may be a request for a large result.
const MIN_LARGE_COUNT: f64 = 100.0;

/// Text that an oracle would report in a result.
static REPORTABLE_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(r"\d{16}|undefined|NaN|Infinity|Invalid Date|\[object |[�Ãâð]|rror|xception")
});

/// The notable values in the arguments of earlier calls, which a server may have stored.
#[derive(Clone, Debug, Default)]
pub struct InputHistory {
    reportable_values: HashSet<String>,
    long_text_prefixes: HashSet<String>,
}

impl InputHistory {
    pub fn record(&mut self, arguments: &Value) {
        visit_leaves("", arguments, &mut |_, value| {
            let number_text;
            let text = match value {
                Value::String(text) => text,
                _ => {
                    number_text = value.to_string();
                    &number_text
                }
            };

            let prefix = &text[..text.floor_char_boundary(MAX_VALUE_BYTES)];
            let value_count = self.reportable_values.len() + self.long_text_prefixes.len();
            if value_count >= MAX_HISTORY_VALUES {
                return;
            }
            if text.len() >= MIN_LONG_TEXT_BYTES {
                self.long_text_prefixes.insert(prefix.into());
            } else if REPORTABLE_TEXT.is_match(prefix) {
                self.reportable_values.insert(prefix.into());
            }
        });
    }
}

/// The arguments of one call, with the history before it.
pub(super) struct CallInput<'a> {
    pub arguments: &'a Value,
    history: &'a InputHistory,
    text: OnceCell<String>,
}

impl<'a> CallInput<'a> {
    pub fn new(arguments: &'a Value, history: &'a InputHistory) -> Self {
        Self {
            arguments,
            history,
            text: OnceCell::new(),
        }
    }

    /// Returns the scalar values of the arguments, one on each line.
    pub fn get_text(&self) -> &str {
        self.text.get_or_init(|| {
            let mut lines = String::new();
            visit_leaves("", self.arguments, &mut |_, value| {
                match value {
                    Value::String(text) => lines.push_str(text),
                    _ => lines.push_str(&value.to_string()),
                }
                lines.push('\n');
            });
            lines
        })
    }

    /// Returns whether `text` is part of an argument of this call, or of an earlier one.
    pub fn has_sent(&self, text: &str) -> bool {
        let mut earlier_values = self.history.reportable_values.iter();
        self.get_text().contains(text) || earlier_values.any(|value| value.contains(text))
    }

    /// Returns whether `text` repeats a long string of an earlier call.
    pub fn is_stored_long_text(&self, text: &str) -> bool {
        let mut prefixes = self.history.long_text_prefixes.iter();
        prefixes.any(|prefix| text.contains(prefix))
    }

    pub fn has_number(&self) -> bool {
        self.has_leaf(|name, value| value.is_number() && !is_id_name(name))
    }

    /// Returns whether a number is so large or so close to zero that results may overflow.
    pub fn has_extreme_number(&self) -> bool {
        let ordinary_range = MIN_EXTREME_MAGNITUDE.recip()..MIN_EXTREME_MAGNITUDE;
        self.has_leaf(|_, value| {
            value
                .as_f64()
                .is_some_and(|number| number != 0.0 && !ordinary_range.contains(&number.abs()))
        })
    }

    pub fn has_large_count(&self) -> bool {
        self.has_leaf(|name, value| {
            let magnitude = value.as_f64().unwrap_or_default().abs();
            magnitude >= MIN_LARGE_COUNT && !is_id_name(name)
        })
    }

    /// Returns whether `predicate` holds for some scalar and the name of the member that holds it.
    pub fn has_leaf(&self, predicate: impl Fn(&str, &Value) -> bool) -> bool {
        let mut is_found = false;
        visit_leaves("", self.arguments, &mut |name, value| {
            is_found = is_found || predicate(name, value);
        });
        is_found
    }
}

/// Returns whether a member called `name` holds identifiers.
pub(super) fn is_id_name(name: &str) -> bool {
    let name = name.to_snake_case();
    matches!(name.rsplit('_').next(), Some("id" | "ids"))
}

/// Calls `visit` for each scalar in `value`, with the name of the nearest member that holds it.
pub(super) fn visit_leaves<'a>(
    name: &'a str,
    value: &'a Value,
    visit: &mut impl FnMut(&'a str, &'a Value),
) {
    match value {
        Value::Array(items) => {
            for item in items {
                visit_leaves(name, item, visit);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                visit_leaves(key, member, visit);
            }
        }
        _ => visit(name, value),
    }
}
