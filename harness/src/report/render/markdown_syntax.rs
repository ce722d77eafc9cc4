//! Escapes and quotes untrusted text for Markdown.

use mcproof_wire::support::text::truncate;

const MAX_CODE_BLOCK_BYTES: usize = 32 * 1024;
const SPECIAL_CHARACTERS: &str = r"\`*_[]<>|&~#@!$:";

/// Escapes `text` so that it is not interpreted as Markdown or HTML, or turned into a link.
pub fn escape_markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if SPECIAL_CHARACTERS.contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped.replace("www.", r"www\.")
}

pub fn format_code_block(text: &str) -> String {
    let text = truncate(text.trim_end(), MAX_CODE_BLOCK_BYTES);
    let fence = build_fence(&text, 3);
    format!("{fence}text\n{text}\n{fence}\n")
}

/// Formats `text` as a code span, in which GitHub creates no links or mentions.
pub fn format_code_span(text: &str) -> String {
    let padding = if text.is_empty() || text.contains('`') {
        " "
    } else {
        ""
    };
    let fence = build_fence(text, 1);
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// Formats `text` as a code span inside a table cell.
pub fn format_table_code(text: &str) -> String {
    format_code_span(text).replace('|', r"\|")
}

/// Returns at least `min_length` backticks, and more than any run of backticks in `text` has.
fn build_fence(text: &str, min_length: usize) -> String {
    let longest_run = text
        .split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0);
    "`".repeat(min_length.max(longest_run + 1))
}
