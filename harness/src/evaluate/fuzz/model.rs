//! The input and the output of the oracles.

use std::time::Duration;

use mcproof_wire::support::text::truncate;
use serde_json::{Value, json};

use super::checks::FuzzCheck;
use super::input::{CallInput, InputHistory};
use crate::load::requirements::Level;
use crate::transcript::get_array_items;

/// The limit on a defect's observed text. Reports truncate it further, after redacting secrets.
const MAX_OBSERVED_BYTES: usize = 16 * 1024;

/// One tool call and its outcome.
#[derive(Clone, Copy, Debug)]
pub struct FuzzCall<'a> {
    pub arguments: &'a Value,
    /// `None` if the inputSchema accepts `arguments`.
    pub violation: Option<InputViolation<'a>>,
    pub outcome: CallOutcome<'a>,
    /// What the server wrote to stderr during the call. It may be incomplete or empty.
    pub stderr: &'a str,
    pub history: &'a InputHistory,
}

/// The keyword of the inputSchema that the arguments violate.
#[derive(Clone, Copy, Debug)]
pub struct InputViolation<'a> {
    /// A JSON pointer into the arguments.
    pub pointer: &'a str,
    pub keyword: &'a str,
}

#[derive(Clone, Copy, Debug)]
pub enum CallOutcome<'a> {
    /// `result` and `error` are `null` if absent. `raw` is the frame, or a prefix of it.
    Response {
        result: &'a Value,
        error: &'a Value,
        raw: &'a [u8],
    },
    /// The response could not be parsed.
    Unreadable {
        raw: &'a [u8],
    },
    /// The server's process ended before the response.
    Exit {
        description: &'a str,
    },
    /// The HTTP connection or response ended without a JSON-RPC response.
    Disconnect {
        description: &'a str,
    },
    /// An HTTP error whose body has no JSON-RPC response.
    HttpError {
        status: u16,
        body: &'a [u8],
    },
    Timeout {
        duration: Duration,
    },
}

#[derive(Clone, Debug)]
pub struct Defect {
    pub check: &'static FuzzCheck,
    pub level: Level,
    /// Equal for the defects of one check and one tool that have the same cause. It depends neither
    /// on echoed input, nor on numbers, nor on stderr.
    pub key: String,
    pub path: String,
    pub expected: String,
    /// Secrets are not redacted.
    pub observed: String,
    /// The `expect` of a test step that fails on this defect.
    pub assertion: Value,
}

impl Defect {
    /// Creates a defect at the level of `check`, whose assertion requires only a response.
    pub(super) fn new(
        check: &'static FuzzCheck,
        key: impl Into<String>,
        expected: impl Into<String>,
        observed: &str,
    ) -> Self {
        Self {
            check,
            level: check.level,
            key: key.into(),
            path: String::new(),
            expected: expected.into(),
            observed: truncate(observed, MAX_OBSERVED_BYTES).into_owned(),
            assertion: json!({"answered": true}),
        }
    }

    pub(super) fn with_level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    pub(super) fn with_path(self, path: impl Into<String>) -> Self {
        let path = path.into();
        Self { path, ..self }
    }

    /// Adds to the assertion that the outcome's `member` matches `pattern`.
    pub(super) fn require(mut self, member: &str, pattern: Value) -> Self {
        self.assertion[member] = pattern;
        self
    }

    /// Adds to the assertion that the outcome's `member` does not match `pattern`.
    pub(super) fn forbid(self, member: &str, pattern: Value) -> Self {
        self.require(member, json!({"$not": pattern}))
    }

    /// Adds to the assertion that the string at `location` does not contain `text`.
    pub(super) fn forbid_text(self, location: &TextLocation, text: &str) -> Self {
        let pattern = json!({"$contains": text});
        match location {
            TextLocation::Content => self.forbid("text", pattern),
            TextLocation::ErrorMessage => self.forbid("error", json!({"message": pattern})),
            TextLocation::Frame => self.forbid("raw", pattern),
        }
    }
}

/// The member of a test step's outcome that holds a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TextLocation {
    Content,
    ErrorMessage,
    Frame,
}

/// A call that got a JSON-RPC response.
pub(super) struct AnsweredCall<'a> {
    pub input: CallInput<'a>,
    pub is_valid: bool,
    pub result: &'a Value,
    pub error: &'a Value,
    pub raw: &'a [u8],
    pub stderr: &'a str,
}

impl<'a> AnsweredCall<'a> {
    /// Returns whether the result is final, and reports no failure.
    pub fn has_succeeded(&self) -> bool {
        self.result["content"].is_array() && self.result["isError"] != true
    }

    pub fn iter_texts(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let blocks = get_array_items(&self.result["content"]).iter();
        blocks.filter_map(|block| block["text"].as_str())
    }
}

/// Returns a pattern that matches a value like `root`, if its part at `pointer` matches `pattern`.
/// An array may have the item at any index.
pub(super) fn nest_pattern(root: &Value, pointer: &str, pattern: Value) -> Value {
    let Some(segments) = pointer.strip_prefix('/') else {
        return pattern;
    };
    let (head, remainder) = pointer.split_at(segments.find('/').map_or(pointer.len(), |i| i + 1));
    let child = root.pointer(head).unwrap_or(&Value::Null);
    let nested = nest_pattern(child, remainder, pattern);

    if root.is_array() {
        json!({"$contains": nested})
    } else {
        json!({decode_segment(&head[1..]): nested})
    }
}

/// Returns the key that a segment of a JSON pointer denotes.
pub(super) fn decode_segment(segment: &str) -> String {
    segment.replace("~1", "/").replace("~0", "~")
}
