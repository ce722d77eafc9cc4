//! The reasons why a table is invalid.

use super::cell::CellError;
use super::footer::AmbiguousFooter;
use super::row::Row;
use crate::load::{LoadError, SourceLocation};

#[derive(Debug, thiserror::Error)]
pub enum TableError {
    /// The table cannot be read, or it is invalid at a known location.
    #[error(transparent)]
    Load(#[from] LoadError),

    // Errors in the `table` key of a test.
    #[error("a table needs exactly one of `file`, `url` and `rows`")]
    AmbiguousSource,
    #[error("no step uses the declared column `{column}`{suggestion}")]
    UnusedColumn { column: String, suggestion: String },
    #[error("`decimal` must be \".\" or \",\", not {mark:?}")]
    InvalidDecimalMark { mark: char },
    #[error("`{label}` is not an encoding, such as windows-1252")]
    UnknownEncoding { label: String },
    #[error("the table comes from a URL, which needs --allow-table-urls")]
    UrlNotAllowed,
    #[error("the table's URL is not valid: {0}")]
    InvalidUrl(url::ParseError),
    #[error("cannot fetch {url}")]
    Fetch { url: String, source: std::io::Error },

    // Errors in a table as a whole.
    #[error("{file} is a workbook; save it as CSV")]
    Workbook { file: String },
    #[error(
        "{file}:{line}: the file is not {encoding} text; save it as \"CSV UTF-8\", or state its \
         `encoding`, such as windows-1252"
    )]
    WrongEncoding {
        file: String,
        line: usize,
        encoding: String,
    },
    #[error("{file} is empty")]
    EmptyFile { file: String },
    #[error("{file} must be a list of rows")]
    NotAList { file: String },
    #[error("the table has no rows")]
    NoRows,
    #[error("the table is over the limit of {limit} rows")]
    TooManyRows { limit: usize },
    #[error("the table is over the limit of {limit} cells")]
    TooManyCells { limit: usize },
    #[error("no row has a value in `{column}`, the column that `name` selects")]
    EmptyNameColumn { column: String },
    #[error("no row has the column `{column}`{suggestion}")]
    MissingColumn { column: String, suggestion: String },

    // Errors in the header of a CSV file.
    #[error("no header ends within the limit of {} KiB", limit_bytes >> 10)]
    HeaderTooLong { limit_bytes: usize },
    #[error("the header has no column `{column}`{suggestion}")]
    MissingHeaderColumn { column: String, suggestion: String },
    #[error("the header has the column `{column}` twice")]
    DuplicateHeaderColumn { column: String },

    // Errors in one row.
    #[error("a row must be a map from column names to values")]
    RowNotAMap,
    #[error("a quote is opened and never closed")]
    UnclosedQuote,
    #[error("a quote is not closed at the end of its cell; inside quotes, write a quote as \"\"")]
    MisplacedQuote,
    #[error("the row has {cell_count} cells, and the header {header_width}")]
    WrongCellCount {
        cell_count: usize,
        header_width: usize,
    },
    #[error("the row repeats the header; delete it")]
    RepeatedHeader,
    #[error(transparent)]
    AmbiguousFooter(#[from] AmbiguousFooter),
    #[error("an earlier row is also named `{name}`")]
    DuplicateRowName { name: String },
    #[error("column `{column}`: {cause}")]
    InvalidCell { column: String, cause: CellError },
    #[error(
        "column `{column}` is blank, so `{operator}` at {operator_location} would check nothing; \
         fill in the cell, or move the row to a test without that operator"
    )]
    BlankOperand {
        column: String,
        operator: String,
        operator_location: String,
    },
}

/// An error in one row of a table that has been loaded.
#[derive(Debug, thiserror::Error)]
#[error("{location}: {cause}")]
pub struct RowError {
    location: SourceLocation,
    cause: Box<TableError>,
}

impl TableError {
    /// Reports the error at `table_location`, the location of the `table` key in the test file.
    pub fn into_load_error(self, table_location: SourceLocation) -> LoadError {
        let Self::Load(error) = self else {
            return LoadError::at(table_location, self);
        };
        let is_in_test_file = matches!(&error, LoadError::Invalid { location, .. } if location.file == table_location.file);
        if is_in_test_file {
            error
        } else {
            LoadError::at(table_location, error)
        }
    }
}

impl RowError {
    pub(super) fn new(row: &Row, cause: TableError) -> Self {
        Self {
            location: row.location.clone(),
            cause: Box::new(cause),
        }
    }

    /// Converts the error to one that shows the row's line in `table_text`, if that is given.
    pub(super) fn into_table_error(self, table_text: Option<&str>) -> TableError {
        let location = match table_text {
            Some(text) => self.location.with_excerpt(text),
            None => self.location,
        };
        TableError::Load(LoadError::at(location, *self.cause))
    }
}
