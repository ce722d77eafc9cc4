//! Fits the lists of the terminal report into a limited number of rows.

use std::fmt::Write;

use console::measure_text_width;

/// The width for which the terminal's text is laid out.
pub const COLUMNS: usize = 120;

/// Counts the rows that `text` takes on a terminal of [`COLUMNS`] columns, which wraps longer
/// lines.
pub fn count_rows(text: &str) -> usize {
    text.lines()
        .map(|line| measure_text_width(line).div_ceil(COLUMNS).max(1))
        .sum()
}

/// A list that may be truncated. A blank line follows it.
pub struct Section {
    /// The plural noun for the entries, used in the line that counts the omitted ones.
    label: &'static str,
    /// The section's share of the rows, relative to the other sections.
    weight: usize,
    /// Each entry is one or more lines, without a trailing newline.
    entries: Vec<String>,
    shown_count: usize,
}

impl Section {
    pub fn new(label: &'static str, weight: usize, entries: Vec<String>) -> Self {
        Self {
            label,
            weight,
            shown_count: entries.len(),
            entries,
        }
    }

    fn render(&self) -> String {
        let mut text = String::new();
        for entry in &self.entries[..self.shown_count] {
            let _ = writeln!(text, "{entry}");
        }

        let omitted_count = self.entries.len() - self.shown_count;
        if omitted_count > 0 {
            let _ = writeln!(
                text,
                "... and {omitted_count} more {}. --verbose shows all.",
                self.label
            );
        }
        if !text.is_empty() {
            text.push('\n');
        }
        text
    }

    fn count_rows(&self) -> usize {
        count_rows(&self.render())
    }
}

/// Renders `sections` in at most `row_limit` rows, by dropping the last entry of whichever section
/// most exceeds its share until they fit.
pub fn render_within(sections: &mut [Section], row_limit: usize) -> String {
    for section in sections.iter_mut() {
        section.shown_count = section.shown_count.min(row_limit);
    }

    while sections.iter().map(Section::count_rows).sum::<usize>() > row_limit {
        // A section loses its first entry only when no other section has two.
        let candidates = sections
            .iter_mut()
            .filter(|section| section.shown_count > 0);
        let largest = candidates.max_by_key(|section| {
            (
                section.shown_count > 1,
                section.count_rows() / section.weight,
            )
        });
        let Some(section) = largest else { break };
        section.shown_count -= 1;
    }
    sections.iter().map(Section::render).collect()
}
