//! Aligns rows of text in columns for a terminal.

use std::fmt::Write;

use console::{Alignment, measure_text_width, pad_str};

const COLUMN_SEPARATOR: &str = "   ";

pub fn write_table(output: &mut String, rows: &[Vec<String>]) {
    let column_count = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut widths = vec![0; column_count];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = measure_text_width(cell).max(*width);
        }
    }

    for row in rows {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| pad_str(cell, *width, Alignment::Left, None));
        let _ = writeln!(
            output,
            "{}",
            cells.collect::<Vec<_>>().join(COLUMN_SEPARATOR).trim_end()
        );
    }
}
