//! The rows of a table, as the parsers of each format return them.

use super::cell::{Cell, DecimalMark};
use crate::load::SourceLocation;

pub const MAX_ROWS: usize = 200_000;

#[derive(Debug)]
pub struct Row {
    pub name: String,
    /// Where the row starts. It has no excerpt, to save memory.
    pub location: SourceLocation,
    /// In the order of the table's columns.
    pub(super) cells: Vec<Cell>,
}

/// The columns to read from each row.
pub struct RequiredColumns<'a> {
    /// The columns that the test uses.
    pub columns: Vec<&'a str>,
    /// The column that names each row. A table need not have it.
    pub name_column: &'a str,
}

pub struct ParsedRows {
    pub rows: Vec<Row>,
    pub decimal_mark: DecimalMark,
    /// The content of the table's file, if an error message may quote its lines. It is `None` for
    /// inline rows.
    pub text: Option<String>,
}
