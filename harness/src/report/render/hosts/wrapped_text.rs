//! Wraps the text of the host report to a fixed width.

use std::fmt::Write;

use textwrap::{Options, WordSplitter};

/// The width for which the host report is laid out.
pub const COLUMNS: usize = 100;
const FIELD_INDENT: &str = "           ";

/// Writes `text` after `first_indent`, and its further lines after `indent`. A long word, such as a
/// path or a URL, stays on one line so that it can be copied.
pub fn write_wrapped(output: &mut String, first_indent: &str, indent: &str, text: &str) {
    let options = Options::new(COLUMNS)
        .initial_indent(first_indent)
        .subsequent_indent(indent)
        .word_splitter(WordSplitter::NoHyphenation)
        .break_words(false);
    let _ = writeln!(output, "{}", textwrap::fill(text, options));
}

/// Writes each of `values` on a new line, with `name` before the first, aligned like the fields of
/// a failure.
pub fn write_field(output: &mut String, name: &str, values: impl IntoIterator<Item: AsRef<str>>) {
    let continuation_indent = format!("{FIELD_INDENT}  ");
    let mut first_indent = format!("  {name:<9}");
    for value in values {
        write_wrapped(output, &first_indent, &continuation_indent, value.as_ref());
        first_indent = FIELD_INDENT.into();
    }
}
