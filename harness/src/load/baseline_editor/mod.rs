//! Changes the entries in a baseline's text, and keeps every comment and the order of the entries.

mod layout;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use serde_saphyr::granit_parser::ScanError;

use self::layout::{EntryLayout, Layout};
use super::LoadError;
use super::baseline::{Baseline, BaselineEntry};

const DEFAULT_INDENT: &str = "  ";

#[derive(Debug, thiserror::Error)]
pub enum BaselineEditError {
    #[error(transparent)]
    Invalid(#[from] LoadError),
    #[error(transparent)]
    Syntax(#[from] ScanError),
    #[error("the baseline's YAML cannot be edited; write `failures` as a plain list")]
    UnsupportedLayout,
}

/// How an entry whose values are unchanged is written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum UnchangedEntries {
    Copied,
    /// Needed if copying would change a value, such as an alias whose anchor was in a removed
    /// entry.
    Rendered,
}

/// Returns `text` with the entries of `updated`. `text` is a valid baseline, or is empty.
pub fn update_text(text: &str, updated: &Baseline) -> Result<String, BaselineEditError> {
    let line_break = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let text = text.replace("\r\n", "\n").replace('\r', "\n");

    let current: Baseline = super::parse_yaml("the baseline", &text)?;
    let editor = Editor::new(Layout::parse(&text)?, &current.failures, &updated.failures);

    let mut edited = editor.render_document(UnchangedEntries::Copied);
    if !has_entries(&edited, &updated.failures) {
        edited = editor.render_document(UnchangedEntries::Rendered);
        if !has_entries(&edited, &updated.failures) {
            return Err(BaselineEditError::UnsupportedLayout);
        }
    }
    Ok(edited.replace('\n', line_break))
}

/// Returns whether `text` is a baseline with exactly the `expected` entries, in any order.
fn has_entries(text: &str, expected: &[BaselineEntry]) -> bool {
    let sort_fields = |entries: &[BaselineEntry]| {
        let mut fields: Vec<_> = entries.iter().map(BaselineEntry::render_fields).collect();
        fields.sort();
        fields
    };
    super::parse_yaml::<Baseline>("", text)
        .is_ok_and(|parsed| sort_fields(&parsed.failures) == sort_fields(expected))
}

fn get_sort_key(entry: &BaselineEntry) -> (&str, Option<&str>) {
    (&entry.check, entry.subject.as_deref())
}

/// The change to one existing entry.
#[derive(Clone, Copy)]
enum Change<'a> {
    Unchanged(&'a BaselineEntry),
    /// The check and the subject stay the same, and another value changes.
    Modified(&'a BaselineEntry),
    Removed,
}

struct Editor<'a> {
    layout: Layout<'a>,
    /// One change for each existing entry.
    changes: Vec<Change<'a>>,
    /// The new entries, by the number of existing entries that precede them.
    insertions: BTreeMap<usize, Vec<&'a BaselineEntry>>,
    /// The white space before each entry's dash.
    indent: &'a str,
}

impl<'a> Editor<'a> {
    fn new(layout: Layout<'a>, current: &'a [BaselineEntry], updated: &'a [BaselineEntry]) -> Self {
        let mut unmatched: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for entry in updated {
            unmatched
                .entry(get_sort_key(entry))
                .or_default()
                .push(entry);
        }
        let mut take_match = |entry: &'a BaselineEntry, is_exact: bool| {
            let candidates = unmatched.get_mut(&get_sort_key(entry))?;
            let index = candidates
                .iter()
                .position(|other| !is_exact || other.render_fields() == entry.render_fields())?;
            Some(candidates.remove(index))
        };

        let exact_matches: Vec<_> = current
            .iter()
            .map(|entry| take_match(entry, true))
            .collect();
        let choose_change = |(entry, exact_match)| match exact_match {
            Some(same) => Change::Unchanged(same),
            None => take_match(entry, false).map_or(Change::Removed, Change::Modified),
        };
        let changes = current
            .iter()
            .zip(exact_matches)
            .map(choose_change)
            .collect();

        // A sorted list stays sorted.
        let mut insertions: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (key, entries) in unmatched
            .into_iter()
            .filter(|(_, entries)| !entries.is_empty())
        {
            let predecessor = current.iter().rposition(|entry| get_sort_key(entry) <= key);
            insertions
                .entry(predecessor.map_or(0, |index| index + 1))
                .or_default()
                .extend(entries);
        }

        let first_line = layout
            .entries
            .first()
            .and_then(|entry| layout.lines.get(entry.lines.start));
        let indent = match first_line {
            Some(line) if layout.is_block_list => {
                &line.text[..line.text.len() - line.text.trim_start().len()]
            }
            _ => DEFAULT_INDENT,
        };
        Self {
            layout,
            changes,
            insertions,
            indent,
        }
    }

    fn render_document(&self, unchanged_entries: UnchangedEntries) -> String {
        let Layout { lines, entries, .. } = &self.layout;
        let mut list = String::new();
        self.write_insertions(&mut list, 0);
        for (index, (entry, change)) in entries.iter().zip(&self.changes).enumerate() {
            self.write_entry(&mut list, entry, *change, unchanged_entries);
            self.write_insertions(&mut list, index + 1);
        }

        let is_empty = self.insertions.is_empty()
            && self
                .changes
                .iter()
                .all(|change| matches!(change, Change::Removed));
        let key = if is_empty {
            "failures: []"
        } else {
            "failures:"
        };

        let Some(key_index) = self.layout.failures_line_index else {
            return format!(
                "{}format: 1\n{key}\n{list}",
                self.extract_comments(0..lines.len(), "")
            );
        };
        let key_line = &lines[key_index];
        let key_comment = key_line
            .comment
            .map_or_default(|comment| format!(" {comment}"));

        let entries_end = entries
            .last()
            .map_or(key_index + 1, |entry| entry.lines.end);
        let list_end = self.layout.list_end.max(entries_end);
        list += &self.extract_comments(entries_end..list_end, self.indent);

        let is_top_level_copied = self.layout.is_block_mapping && !key_line.text.starts_with(' ');
        let (head, tail) = if is_top_level_copied {
            (
                self.copy_lines(0..key_index),
                self.copy_lines(list_end..lines.len()),
            )
        } else {
            let head = self.extract_comments(0..key_index, "") + "format: 1\n";
            (head, self.extract_comments(list_end..lines.len(), ""))
        };
        format!("{head}{key}{key_comment}\n{list}{tail}")
    }

    fn write_insertions(&self, output: &mut String, index: usize) {
        for entry in self.insertions.get(&index).into_iter().flatten() {
            self.write_fields(output, entry, &EntryLayout::default());
        }
    }

    fn write_entry(
        &self,
        output: &mut String,
        entry: &EntryLayout,
        change: Change<'_>,
        style: UnchangedEntries,
    ) {
        *output += &self.copy_lines(entry.leading_lines.clone());

        let can_copy = self.layout.is_block_list && style == UnchangedEntries::Copied;
        match change {
            Change::Unchanged(_) if can_copy => *output += &self.copy_lines(entry.lines.clone()),
            Change::Unchanged(values) | Change::Modified(values) => {
                self.write_fields(output, values, entry)
            }
            Change::Removed => *output += &self.extract_comments(entry.lines.clone(), self.indent),
        }
    }

    /// Writes `values`, with each comment of `entry` at the key that it was written at.
    fn write_fields(&self, output: &mut String, values: &BaselineEntry, entry: &EntryLayout) {
        let fields = values.render_fields();
        let mut comments_above = vec![Vec::new(); fields.len()];
        let mut trailing_comments = vec![None; fields.len()];

        for line_index in entry.lines.clone() {
            let line = &self.layout.lines[line_index];
            let Some(comment) = line.comment else {
                continue;
            };

            let key = self.find_commented_key(entry, line_index);
            let field_index = fields.iter().position(|(name, _)| Some(*name) == key);
            match field_index {
                Some(index) if line.has_data && trailing_comments[index].is_none() => {
                    trailing_comments[index] = Some(comment);
                }
                _ => comments_above[field_index.unwrap_or(0)].push(comment),
            }
        }

        let indent = self.indent;
        for (index, (key, value)) in fields.iter().enumerate() {
            let (comment_prefix, key_prefix) = if index == 0 { ("", "- ") } else { ("  ", "  ") };
            for comment in &comments_above[index] {
                let _ = writeln!(output, "{indent}{comment_prefix}{comment}");
            }
            let trailing = trailing_comments[index].map_or_default(|comment| format!(" {comment}"));
            let _ = writeln!(output, "{indent}{key_prefix}{key}: {value}{trailing}");
        }
    }

    /// Returns the key that a comment belongs to: the key of the data on its line, or else of the
    /// next line with data.
    fn find_commented_key<'e>(
        &self,
        entry: &'e EntryLayout,
        comment_line: usize,
    ) -> Option<&'e str> {
        let data_line =
            (comment_line..entry.lines.end).find(|index| self.layout.lines[*index].has_data)?;
        let (key, _) = entry
            .keys
            .iter()
            .rfind(|(_, key_line)| *key_line <= data_line)?;
        Some(key)
    }

    fn copy_lines(&self, indexes: Range<usize>) -> String {
        self.layout.lines[indexes]
            .iter()
            .flat_map(|line| [line.text, "\n"])
            .collect()
    }

    /// Returns the lines without their data. A comment that followed data gets its own line, after
    /// `indent`.
    fn extract_comments(&self, indexes: Range<usize>, indent: &str) -> String {
        let mut output = String::new();
        for line in &self.layout.lines[indexes] {
            if !line.has_data {
                output.extend([line.text, "\n"]);
            } else if let Some(comment) = line.comment {
                output.extend([indent, comment, "\n"]);
            }
        }
        output
    }
}
