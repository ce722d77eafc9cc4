//! Text formatting that several stages share.

use std::borrow::Borrow;

/// The number of names that [`summarize_names`] lists.
const MAX_LISTED_NAMES: usize = 6;

/// Lists the first `names` and counts the rest, as in `a, b, c, d, e, f and 2 more`.
pub fn summarize_names(names: &[impl Borrow<str>]) -> String {
    let (listed, omitted) = names.split_at(names.len().min(MAX_LISTED_NAMES));
    if omitted.is_empty() {
        listed.join(", ")
    } else {
        format!("{} and {} more", listed.join(", "), omitted.len())
    }
}

/// Formats `count` with `noun`, as in `1 tool` or `2 tools`. The plural of `noun` must end in `s`.
pub fn format_count(count: usize, noun: &str) -> String {
    let suffix = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{suffix}")
}

/// Returns the message of `error` and of each of its sources, joined as in
/// `cannot start node: permission denied`.
pub fn format_error_chain(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}
