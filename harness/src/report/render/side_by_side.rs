//! Formats two messages side by side as text: the one that was sent to a proxy, and the one that it
//! forwarded.

use console::{Alignment, measure_text_width, pad_str};

use crate::evaluate::SideBySide;

/// The width of each side, in terminal columns.
const SIDE_WIDTH: usize = 50;
const MAX_LINES_PER_ROW: usize = 2;
const MAX_LINES_PER_MARKED_ROW: usize = 6;

/// Returns the lines of both columns. The separator is `!` in the row that the finding is about,
/// and `|` elsewhere.
pub fn format_side_by_side(side_by_side: &SideBySide) -> Vec<String> {
    let [left_heading, right_heading] = &side_by_side.headings;
    let mut lines = vec![join_sides(left_heading, '|', right_heading)];

    for row in &side_by_side.rows {
        let max_lines = if row.is_marked {
            MAX_LINES_PER_MARKED_ROW
        } else {
            MAX_LINES_PER_ROW
        };
        let separator = if row.is_marked { '!' } else { '|' };
        let left_lines = wrap_text(&row.left, max_lines);
        let right_lines = wrap_text(&row.right, max_lines);

        for index in 0..left_lines.len().max(right_lines.len()) {
            let left = left_lines.get(index).map_or("", String::as_str);
            let right = right_lines.get(index).map_or("", String::as_str);
            lines.push(join_sides(left, separator, right));
        }
    }
    lines
}

fn join_sides(left: &str, separator: char, right: &str) -> String {
    format!(
        "{} {separator} {right}",
        pad_str(left, SIDE_WIDTH, Alignment::Left, None)
    )
    .trim_end()
    .to_owned()
}

/// Wraps `text` into at most `max_lines` lines. Continuation lines are indented two spaces more
/// than `text`.
fn wrap_text(text: &str, max_lines: usize) -> Vec<String> {
    let leading_space_count = text.len() - text.trim_start_matches(' ').len();
    let indent = " ".repeat((leading_space_count + 2).min(SIDE_WIDTH / 2));

    let mut lines = Vec::new();
    let mut line = String::new();
    for character in text.chars() {
        let character_width = measure_text_width(character.encode_utf8(&mut [0; 4]));
        if measure_text_width(&line) + character_width >= SIDE_WIDTH {
            if lines.len() + 1 == max_lines {
                line.push('…');
                break;
            }
            lines.push(std::mem::replace(&mut line, indent.clone()));
        }
        line.push(character);
    }
    lines.push(line);
    lines
}
