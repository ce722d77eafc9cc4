//! Makes a publisher's text safe to print.

use mcproof_wire::support::text::{escape_control_characters, truncate};

const MAX_LINE_BYTES: usize = 500;

/// Returns `text` as one short line without control characters, so that it cannot imitate the
/// gateway's own output.
pub fn sanitize_line(text: &str) -> String {
    let single_line = truncate(text, MAX_LINE_BYTES)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    escape_control_characters(&single_line).into_owned()
}
