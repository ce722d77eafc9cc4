//! Lays out a sent and a received message side by side, with one row for each member, and marks the
//! rows of a finding.

use indexmap::IndexMap;
use mcproof_wire::RawJson;
use mcproof_wire::support::pattern::join_path;
use mcproof_wire::support::text::truncate;

use super::compare::{MAX_SHOWN_BYTES, list_children, strip_whitespace};
use crate::evaluate::SideBySideRow;

const MAX_ROWS: usize = 40;
const MAX_DEPTH: usize = 12;

/// The sent and the received value at one path. `None` is a missing value.
type ValuePair<'a> = [Option<&'a RawJson>; 2];

/// Returns the rows for a finding at `marked_path`. A container is expanded only if it contains
/// that path or has changed.
pub fn build_rows(
    sent: &RawJson,
    received: Option<&RawJson>,
    marked_path: &str,
) -> Vec<SideBySideRow> {
    let mut builder = RowBuilder {
        marked_path,
        rows: Vec::new(),
    };
    builder.add_value("", "", [Some(sent), received], 0);

    // Keep the rows around the first marked row.
    let mut rows = builder.rows;
    let first_marked_index = rows.iter().position(|row| row.is_marked).unwrap_or(0);
    let ellipsis_row = || SideBySideRow {
        left: "…".into(),
        right: "…".into(),
        is_marked: false,
    };
    if rows.len() > MAX_ROWS && first_marked_index > MAX_ROWS / 2 {
        rows.splice(..first_marked_index - MAX_ROWS / 2, [ellipsis_row()]);
    }
    if rows.len() > MAX_ROWS {
        rows.splice(MAX_ROWS.., [ellipsis_row()]);
    }
    rows
}

struct RowBuilder<'a> {
    marked_path: &'a str,
    rows: Vec<SideBySideRow>,
}

/// Returns whether `path` is `ancestor` or one of its descendants.
fn is_within(path: &str, ancestor: &str) -> bool {
    ancestor.is_empty()
        || path
            .strip_prefix(ancestor)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// Returns whether the values that are present are all objects or all arrays.
fn are_matching_containers(pair: ValuePair<'_>) -> bool {
    let mut values = pair.into_iter().flatten();
    let are_containers = values.clone().all(|value| list_children(value).is_some());
    are_containers && values.clone().all(RawJson::is_object) == values.any(RawJson::is_object)
}

impl RowBuilder<'_> {
    /// Adds the rows for the values at `path`. `label` is the member's name with a colon, or is
    /// empty.
    fn add_value(&mut self, path: &str, label: &str, pair: ValuePair<'_>, depth: usize) {
        let texts = pair.map(|value| value.map(strip_whitespace));
        let is_in_marked_value = is_within(path, self.marked_path);
        let contains_marked_value = is_within(self.marked_path, path) && path != self.marked_path;
        let has_changed = matches!(&texts, [Some(sent), Some(received)] if sent != received);
        let should_expand =
            depth == 0 || contains_marked_value || (has_changed && !is_in_marked_value);
        if should_expand && depth <= MAX_DEPTH && are_matching_containers(pair) {
            return self.add_container(path, label, pair, depth);
        }

        let indent = "  ".repeat(depth);
        let [left, right] = texts.map(|text| {
            text.map_or_default(|text| {
                format!("{indent}{label}{}", truncate(&text, MAX_SHOWN_BYTES))
            })
        });
        let is_marked =
            !self.marked_path.is_empty() && (is_in_marked_value || contains_marked_value);
        self.rows.push(SideBySideRow {
            left,
            right,
            is_marked,
        });
    }

    fn add_container(&mut self, path: &str, label: &str, pair: ValuePair<'_>, depth: usize) {
        let indent = "  ".repeat(depth);
        let is_object = pair.into_iter().flatten().any(RawJson::is_object);
        let [opening_bracket, closing_bracket] = if is_object { ['{', '}'] } else { ['[', ']'] };
        self.add_bracket_row(pair, &format!("{indent}{label}{opening_bracket}"));

        let [sent, received] = pair.map(|value| {
            IndexMap::<_, _>::from_iter(value.and_then(list_children).unwrap_or_default())
        });
        let added_keys = received.keys().filter(|key| !sent.contains_key(*key));
        for key in sent.keys().chain(added_keys).take(MAX_ROWS) {
            let segment = if is_object {
                key.clone()
            } else {
                format!("[{key}]")
            };
            let child_label = if is_object {
                format!("{}: ", RawJson::from_value(key))
            } else {
                String::new()
            };
            self.add_value(
                &join_path(path, &segment),
                &child_label,
                [sent.get(key), received.get(key)],
                depth + 1,
            );
        }

        self.add_bracket_row(pair, &format!("{indent}{closing_bracket}"));
    }

    /// Adds a row with `text` on each side that has a value.
    fn add_bracket_row(&mut self, pair: ValuePair<'_>, text: &str) {
        let [left, right] = pair.map(|value| {
            if value.is_some() {
                text.into()
            } else {
                String::new()
            }
        });
        self.rows.push(SideBySideRow {
            left,
            right,
            is_marked: false,
        });
    }
}
