//! Converts the rows of a YAML or JSON table, which are maps from column names to values.

use mcproof_wire::support::pattern::join_path;
use serde_json::{Map, Value};

use super::cell::{Cell, DecimalMark, create_blank_value};
use super::error::TableError;
use super::row::{MAX_ROWS, ParsedRows, RequiredColumns, Row};
use crate::load::source_map::SourceMap;
use crate::load::suggest_name;

/// The limit on rows times used columns. A row may omit cells, so the size of the file does not
/// bound that product.
const MAX_CELLS: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// An unquoted scalar takes the type of its column.
    Yaml,
    /// Every value keeps its type.
    Json,
}

/// Converts `values`, which is the list at `list_path` in `source`.
pub fn convert_rows(
    values: &[Value],
    source: &SourceMap,
    list_path: &str,
    syntax: Syntax,
    required: &RequiredColumns<'_>,
) -> Result<ParsedRows, TableError> {
    if values.len() > MAX_ROWS {
        return Err(source
            .create_error(list_path, TableError::TooManyRows { limit: MAX_ROWS })
            .into());
    }
    if values.len().saturating_mul(required.columns.len()) > MAX_CELLS {
        return Err(source
            .create_error(list_path, TableError::TooManyCells { limit: MAX_CELLS })
            .into());
    }

    let mut rows = Vec::new();
    for (index, value) in values.iter().enumerate() {
        let row_path = format!("{list_path}[{index}]");
        if !value.is_object() {
            return Err(source
                .create_error(&row_path, TableError::RowNotAMap)
                .into());
        }

        let read_cell = |column: &str| {
            convert_cell(
                value.get(column),
                source.get_source_text(&join_path(&row_path, column)),
                syntax,
            )
        };
        let name = match read_cell(required.name_column) {
            Cell::UnquotedYaml(text, _) | Cell::Value(Value::String(text)) => text,
            Cell::Value(Value::Number(number)) => number.to_string(),
            _ => String::new(),
        };
        let cells = required
            .columns
            .iter()
            .map(|column| read_cell(column))
            .collect();
        rows.push(Row {
            name,
            location: source.get_position(&row_path),
            cells,
        });
    }

    require_columns(values, &required.columns)?;
    Ok(ParsedRows {
        rows,
        decimal_mark: DecimalMark::LikelyPoint,
        text: None,
    })
}

/// `source_text` is the text of `value` in the file, if it is a scalar.
fn convert_cell(value: Option<&Value>, source_text: Option<&str>, syntax: Syntax) -> Cell {
    let Some(value) = value else {
        return Cell::Value(create_blank_value());
    };
    match source_text {
        Some(text)
            if syntax == Syntax::Yaml
                && (value.is_number() || value.is_boolean() || value == text) =>
        {
            Cell::UnquotedYaml(text.into(), value.clone())
        }
        _ => Cell::Value(value.clone()),
    }
}

/// Checks that each of `columns` occurs in at least one row, unless there are no rows.
fn require_columns(rows: &[Value], columns: &[&str]) -> Result<(), TableError> {
    let iter_keys = || {
        rows.iter()
            .filter_map(Value::as_object)
            .flat_map(Map::keys)
            .map(String::as_str)
    };
    for &column in columns {
        if !rows.is_empty() && !iter_keys().any(|key| key == column) {
            return Err(TableError::MissingColumn {
                column: column.into(),
                suggestion: suggest_name(column, iter_keys()),
            });
        }
    }
    Ok(())
}
