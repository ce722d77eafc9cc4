//! The text format of the snapshot's index.
//!
//! Each server has one line: `NAME\tSTART\tEND\t NAME_TERMS | OTHER_TERMS \n`. `START..END` is the
//! byte range of the server's rows in the snapshot. Scanning this text for each query term is
//! faster than loading a data structure.

use std::collections::BTreeSet;
use std::ops::Range;

use memchr::memmem;

use super::row::Row;
use crate::search::{extract_terms, truncate_chars};

/// Separates the terms of the name from the other terms.
pub const NAME_TERMS_END: u8 = b'|';
/// The maximum number of characters of a title or a description that are indexed.
const MAX_TEXT_CHARS: usize = 300;

pub fn format_index_line(latest_row: &Row, row_range: Range<u64>) -> String {
    let server = &latest_row.server;
    // Most names have this prefix, so it does not help to distinguish them.
    let name_terms = BTreeSet::from_iter(extract_terms(server.name.trim_prefix("io.github.")));
    let texts = [&server.title, &server.description];
    let text_terms = texts
        .into_iter()
        .flat_map(|text| extract_terms(truncate_chars(text, MAX_TEXT_CHARS)))
        .collect();
    let other_terms = &text_terms - &name_terms;

    let Range { start, end } = row_range;
    format!(
        "{}\t{start}\t{end}\t {}| {}\n",
        server.name,
        join_terms(&name_terms),
        join_terms(&other_terms)
    )
}

/// Returns `terms` with a space after each one.
fn join_terms(terms: &BTreeSet<String>) -> String {
    terms.iter().flat_map(|term| [term, " "]).collect()
}

/// Returns the byte range of a server's rows. `line` is the index from the start of that server's
/// line onward.
pub fn parse_row_range(line: &[u8]) -> Option<Range<u64>> {
    let parse_offset = |field: &[u8]| str::from_utf8(field).ok()?.parse().ok();

    let mut fields = line.split(|byte| *byte == b'\t').skip(1);
    let start = parse_offset(fields.next()?)?;
    let end = parse_offset(fields.next()?)?;
    Some(start..end)
}

/// Returns the offset in `index` of the line for the server `name`.
pub fn find_index_line(index: &[u8], name: &str) -> Option<usize> {
    let name_field = format!("{name}\t");
    memmem::find_iter(index, &name_field).find(|&offset| offset == 0 || index[offset - 1] == b'\n')
}
