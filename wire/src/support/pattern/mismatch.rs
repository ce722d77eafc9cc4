//! The description of one difference between a value and a pattern.

use std::fmt;

use serde_json::Value;

use crate::support::text::format_value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// The location in the value, such as `content[0].text`. It is empty for the value itself.
    pub path: String,
    pub expected: String,
    pub observed: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(formatter, "{}: ", self.path)?;
        }
        write!(
            formatter,
            "expected {}, got {}",
            self.expected, self.observed
        )
    }
}

impl Mismatch {
    pub(super) fn new(expected: impl Into<String>, observed: Option<&Value>) -> Self {
        Self {
            path: String::new(),
            expected: expected.into(),
            observed: format_value(observed),
        }
    }

    /// Returns whether there was no value at `path`. The string `"nothing"` does not count, because
    /// `observed` shows a string with its quotes.
    pub fn is_value_missing(&self) -> bool {
        self.observed == format_value(None)
    }

    pub(super) fn with_path_prefix(mut self, prefix: &str) -> Self {
        self.path = join_path(prefix, &self.path);
        self
    }
}

/// Joins two parts of a path, such as `content[0]` and `text`.
pub fn join_path(outer: &str, inner: &str) -> String {
    let dot = if outer.is_empty() || inner.is_empty() || inner.starts_with('[') {
        ""
    } else {
        "."
    };
    format!("{outer}{dot}{inner}")
}

/// The error type of a match. It is [`Mismatch`], or `()` for the many callers that need no
/// description.
pub trait MatchFailure: Sized {
    fn from_mismatch(build_mismatch: impl FnOnce() -> Mismatch) -> Self;
    fn prepend_path(self, segment: impl fmt::Display) -> Self;
}

impl MatchFailure for Mismatch {
    fn from_mismatch(build_mismatch: impl FnOnce() -> Mismatch) -> Self {
        build_mismatch()
    }

    fn prepend_path(self, segment: impl fmt::Display) -> Self {
        self.with_path_prefix(&segment.to_string())
    }
}

impl MatchFailure for () {
    fn from_mismatch(_: impl FnOnce() -> Mismatch) {}
    fn prepend_path(self, _: impl fmt::Display) {}
}
