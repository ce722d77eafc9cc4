//! The checks that the oracles decide.

use crate::load::requirements::Level;

#[derive(Debug, PartialEq, Eq)]
pub struct FuzzCheck {
    pub id: &'static str,
    pub title: &'static str,
    pub rule: &'static str,
    pub fix: &'static str,
    /// The highest level of the check's defects. One that rests on a heuristic has a lower level.
    pub level: Level,
}

/// The traffic assertions of the catalogue whose findings the oracles report too.
pub const SUPERSEDED_CHECKS: [&str; 6] = [
    "content/json-numbers-are-finite",
    "encoding/output-is-utf-8",
    "tools/call-is-answered",
    "tools/invalid-call-is-answered",
    "tools/structured-content-conforms",
    "tools/structured-content-is-present",
];

pub static FUZZ_CHECKS: [&FuzzCheck; 17] = [
    &CRASH,
    &HANG,
    &MALFORMED_RESPONSE,
    &INTERNAL_ERROR,
    &UNHANDLED_EXCEPTION,
    &DATABASE_SYNTAX_ERROR,
    &OUTPUT_VALIDATION_FAILED,
    &OUTPUT_SCHEMA,
    &OUTPUT_FORMAT,
    &UNSAFE_INTEGER,
    &NON_FINITE_NUMBER,
    &INVALID_UNICODE,
    &DUPLICATE_KEY,
    &CORRUPTED_TEXT,
    &PLACEHOLDER_TEXT,
    &RESULT_TOO_LARGE,
    &INVALID_INPUT_ACCEPTED,
];

pub(super) static CRASH: FuzzCheck = FuzzCheck {
    id: "fuzz/crash",
    title: "No call ends the server or its connection",
    rule: "A server answers every request, whatever its arguments are.",
    fix: "Handle the input in the reproducer, and catch errors around each handler.",
    level: Level::Must,
};

pub(super) static HANG: FuzzCheck = FuzzCheck {
    id: "fuzz/hang",
    title: "Every call gets a response",
    rule: "A server answers every request, whatever its arguments are.",
    fix: "Find the loop, lock or panic that the input reaches, and give each wait a timeout.",
    level: Level::Must,
};

pub(super) static MALFORMED_RESPONSE: FuzzCheck = FuzzCheck {
    id: "fuzz/malformed-response",
    title: "Every response is valid JSON-RPC",
    rule: "A response is one valid JSON-RPC message.",
    fix: "Build the response with a JSON serializer, so that all text is escaped.",
    level: Level::Must,
};

pub(super) static INTERNAL_ERROR: FuzzCheck = FuzzCheck {
    id: "fuzz/internal-error",
    title: "A valid call returns no internal error",
    rule: "A tool reports a failure as a result with `isError`, and with a message that the \
          model can act on.",
    fix: "Handle the input in the reproducer, or reject it with `isError: true` and the \
          reason.",
    level: Level::Must,
};

pub(super) static UNHANDLED_EXCEPTION: FuzzCheck = FuzzCheck {
    id: "fuzz/unhandled-exception",
    title: "No call raises an unhandled exception",
    rule: "A tool handles each input that its schema allows, or rejects it with a deliberate \
          message.",
    fix: "Handle the input in the reproducer, or exclude it in the inputSchema.",
    level: Level::Must,
};

pub(super) static DATABASE_SYNTAX_ERROR: FuzzCheck = FuzzCheck {
    id: "fuzz/database-syntax-error",
    title: "Ordinary text causes no database syntax error",
    rule: "An argument that is not a query reaches the database as data.",
    fix: "Bind the argument as a parameter. Quote each term of a full-text query, and each \
          identifier.",
    level: Level::Must,
};

pub(super) static OUTPUT_VALIDATION_FAILED: FuzzCheck = FuzzCheck {
    id: "fuzz/output-validation-failed",
    title: "The server's own output validation passes",
    rule: "A tool with an outputSchema returns results that conform to it.",
    fix: "Make the outputSchema describe every record, including those with null or missing \
          members.",
    level: Level::Must,
};

pub(super) static OUTPUT_SCHEMA: FuzzCheck = FuzzCheck {
    id: "fuzz/output-schema",
    title: "Every result conforms to the outputSchema",
    rule: "A tool with an outputSchema returns structuredContent that conforms to it.",
    fix: "Correct the value, or make the outputSchema allow it.",
    level: Level::Must,
};

pub(super) static OUTPUT_FORMAT: FuzzCheck = FuzzCheck {
    id: "fuzz/output-format",
    title: "Every result passes the validator of the TypeScript SDK",
    rule: "Clients on the TypeScript SDK assert `format`, and discard a result that violates \
          the outputSchema.",
    fix: "Correct the value, or remove the `format`. A `date-time` needs a UTC offset, as in \
          `2026-03-04T09:30:00Z`.",
    level: Level::Must,
};

pub(super) static UNSAFE_INTEGER: FuzzCheck = FuzzCheck {
    id: "fuzz/unsafe-integer",
    title: "No result has an integer that JavaScript rounds",
    rule: "JavaScript holds integers exactly only up to 2^53 - 1, and silently rounds larger \
          ones.",
    fix: "Send 64-bit ids and counters as strings.",
    level: Level::Must,
};

pub(super) static NON_FINITE_NUMBER: FuzzCheck = FuzzCheck {
    id: "fuzz/non-finite-number",
    title: "No result has NaN or Infinity as a number",
    rule: "JSON has no NaN or Infinity, and a standard parser rejects them.",
    fix: "Return null or an error for a number that is not finite. In Python, pass \
          `allow_nan=False` to `json.dumps`.",
    level: Level::Must,
};

pub(super) static INVALID_UNICODE: FuzzCheck = FuzzCheck {
    id: "fuzz/invalid-unicode",
    title: "Every response is valid Unicode",
    rule: "Messages are UTF-8, which cannot hold part of a character or an unpaired surrogate.",
    fix: "Write UTF-8, and truncate text at a character boundary, not at a byte or UTF-16 \
          offset.",
    level: Level::Must,
};

pub(super) static DUPLICATE_KEY: FuzzCheck = FuzzCheck {
    id: "fuzz/duplicate-key",
    title: "No object has a duplicate key",
    rule: "The keys of a JSON object are unique. A parser drops a duplicate's value, or rejects \
          the message.",
    fix: "Give each member its own key, for example by renaming columns that have the same \
          name.",
    level: Level::Should,
};

pub(super) static CORRUPTED_TEXT: FuzzCheck = FuzzCheck {
    id: "fuzz/corrupted-text",
    title: "Non-ASCII text stays intact",
    rule: "Valid text in the arguments does not come back with replaced or wrongly decoded \
          characters.",
    fix: "Use UTF-8 at each step, and truncate text at a character boundary.",
    level: Level::Should,
};

pub(super) static PLACEHOLDER_TEXT: FuzzCheck = FuzzCheck {
    id: "fuzz/placeholder-text",
    title: "No result shows a failed conversion to text",
    rule: "A result has no text such as `undefined`, `NaN` or `[object Object]` in place of a \
          value.",
    fix: "Handle the missing value, and serialize objects as JSON.",
    level: Level::Should,
};

pub(super) static RESULT_TOO_LARGE: FuzzCheck = FuzzCheck {
    id: "fuzz/result-too-large",
    title: "Every result fits the hosts' size limits",
    rule: "Hosts truncate a large result, or save it to a file that the model cannot read in \
          full.",
    fix: "Limit or paginate the result, and say how to get the rest.",
    level: Level::Should,
};

pub(super) static INVALID_INPUT_ACCEPTED: FuzzCheck = FuzzCheck {
    id: "fuzz/invalid-input-accepted",
    title: "A call with invalid arguments does not succeed",
    rule: "A server validates all tool inputs.",
    fix: "Validate the arguments against the inputSchema.",
    level: Level::Must,
};
