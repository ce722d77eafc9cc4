//! Tables, which give a test one case for each row. `docs/tables.md` describes them.

mod cell;
mod columns;
mod delimited;
mod error;
mod footer;
mod operands;
mod row;
mod source;
mod structured;

use std::collections::HashSet;
use std::rc::Rc;

use mcproof_wire::support::pattern::join_path;
use serde_json::{Map, Value};

use self::cell::DecimalMark;
pub use self::cell::{ColumnType, remove_blanks};
pub use self::error::RowError;
use self::error::TableError;
use self::operands::Operand;
use self::row::RequiredColumns;
pub use self::row::Row;
pub use self::source::TableSource;
use super::UserTest;
use crate::load::{LoadError, suggest_name};

/// The column that names each case, unless the table's `name` selects another.
const DEFAULT_NAME_COLUMN: &str = "case";

#[derive(Debug)]
pub struct Table {
    pub rows: Vec<Row>,
    /// The columns that the test uses.
    columns: Vec<Column>,
    decimal_mark: DecimalMark,
}

#[derive(Debug)]
struct Column {
    name: String,
    declared_type: Option<ColumnType>,
}

impl Table {
    /// Reads and validates the table of `test`. Returns `None` if the test has no table.
    pub async fn load(test: &UserTest, allows_urls: bool) -> Result<Option<Self>, LoadError> {
        let Some(source) = &test.table_source else {
            return Ok(None);
        };
        let table = Self::read(test, source, allows_urls)
            .await
            .map_err(|error| {
                let location = test
                    .file
                    .source
                    .get_position(&join_path(&test.yaml_path, "table"));
                // Any part of a URL's query may be secret, so a line with a URL is not quoted.
                let is_url = source.url.is_some();
                error.into_load_error(if is_url {
                    location
                } else {
                    location.with_excerpt(test.file.source.get_text())
                })
            })?;
        Ok(Some(table))
    }

    async fn read(
        test: &UserTest,
        source: &TableSource,
        allows_urls: bool,
    ) -> Result<Self, TableError> {
        let column_names: Vec<_> = test.inputs.columns.keys().map(String::as_str).collect();
        if let Some(column) = source
            .columns
            .keys()
            .find(|name| !column_names.contains(&name.as_str()))
        {
            return Err(TableError::UnusedColumn {
                column: column.clone(),
                suggestion: suggest_name(column, column_names),
            });
        }
        if let Some(mark) = source.decimal
            && !matches!(mark, '.' | ',')
        {
            return Err(TableError::InvalidDecimalMark { mark });
        }

        let columns = column_names
            .iter()
            .map(|name| Column {
                name: name.to_string(),
                declared_type: source.columns.get(*name).copied(),
            })
            .collect();
        let name_column = source.name.as_deref().unwrap_or(DEFAULT_NAME_COLUMN);
        let parsed = source
            .read_rows(
                test,
                &RequiredColumns {
                    columns: column_names,
                    name_column,
                },
                allows_urls,
            )
            .await?;
        if parsed.rows.is_empty() {
            return Err(TableError::NoRows);
        }
        if source.name.is_some() && parsed.rows.iter().all(|row| row.name.is_empty()) {
            return Err(TableError::EmptyNameColumn {
                column: name_column.into(),
            });
        }

        let decimal_mark = source
            .decimal
            .map_or(parsed.decimal_mark, DecimalMark::Declared);
        let mut table = Self {
            rows: parsed.rows,
            columns,
            decimal_mark,
        };
        let validation = table
            .assign_row_names()
            .and_then(|()| table.validate_cells(test));
        let table_text = if source.rows.is_some() {
            Some(test.file.source.get_text())
        } else {
            parsed.text.as_deref()
        };
        validation.map_err(|error| error.into_table_error(table_text))?;
        Ok(table)
    }

    /// Names each unnamed row after its number, and rejects duplicate names.
    fn assign_row_names(&mut self) -> Result<(), RowError> {
        let mut names = HashSet::new();
        for (index, row) in self.rows.iter_mut().enumerate() {
            if row.name.is_empty() {
                row.name = format!("row-{}", index + 1);
            }
            let is_unique = names.insert(row.name.clone());
            if !is_unique {
                return Err(RowError::new(
                    row,
                    TableError::DuplicateRowName {
                        name: row.name.clone(),
                    },
                ));
            }
        }
        Ok(())
    }

    /// Checks the columns whose type is declared, and the operands. The other columns need the
    /// server's schemas.
    fn validate_cells(&self, test: &UserTest) -> Result<(), RowError> {
        let declared_types: Vec<_> = self
            .columns
            .iter()
            .map(|column| column.declared_type)
            .collect();
        if declared_types.iter().any(Option::is_some) {
            for row_index in 0..self.rows.len() {
                self.get_row_values(row_index, &declared_types)?;
            }
        }

        for operand in operands::collect_operands(test) {
            self.reject_blank_operand(operand, test)?;
        }
        Ok(())
    }

    fn reject_blank_operand(&self, operand: Operand, test: &UserTest) -> Result<(), RowError> {
        let find_index =
            |name: &String| self.columns.iter().position(|column| column.name == *name);
        let Some(indices) = operand
            .columns
            .iter()
            .map(find_index)
            .collect::<Option<Vec<_>>>()
        else {
            return Ok(());
        };
        let is_operand_blank =
            |row: &&Row| indices.iter().all(|index| row.cells[*index].is_blank());
        let Some(row) = self.rows.iter().find(is_operand_blank) else {
            return Ok(());
        };

        let cause = TableError::BlankOperand {
            column: self.columns[indices[0]].name.clone(),
            operator: operand.operator,
            operator_location: test.file.source.format_location(&operand.yaml_path),
        };
        Err(RowError::new(row, cause))
    }

    /// Returns the type of each column: the declared one, or the one that the schemas of `tools`
    /// imply.
    pub fn infer_column_types(
        &self,
        test: &UserTest,
        tools: &[Rc<Value>],
    ) -> Vec<Option<ColumnType>> {
        self.columns
            .iter()
            .map(|column| {
                column
                    .declared_type
                    .or_else(|| columns::infer_column_type(&column.name, test, tools))
            })
            .collect()
    }

    /// Returns the column name and the text of each cell of a row. Cells that are not text are
    /// omitted.
    pub fn iter_cell_texts(&self, row_index: usize) -> impl Iterator<Item = (&str, String)> {
        self.columns
            .iter()
            .zip(&self.rows[row_index].cells)
            .filter_map(|(column, cell)| {
                let value = cell
                    .to_value(Some(ColumnType::String), false, self.decimal_mark)
                    .ok()?;
                Some((column.name.as_str(), value.as_str()?.into()))
            })
    }

    /// Returns the value of `${row}` for a row. `column_types` has the type of each column, where
    /// it is known.
    pub fn get_row_values(
        &self,
        row_index: usize,
        column_types: &[Option<ColumnType>],
    ) -> Result<Map<String, Value>, RowError> {
        let row = &self.rows[row_index];
        let mut values = Map::new();
        for ((column, column_type), cell) in self.columns.iter().zip(column_types).zip(&row.cells) {
            let value = cell
                .to_value(
                    *column_type,
                    column.declared_type.is_some(),
                    self.decimal_mark,
                )
                .map_err(|cause| {
                    RowError::new(
                        row,
                        TableError::InvalidCell {
                            column: column.name.clone(),
                            cause,
                        },
                    )
                })?;
            values.insert(column.name.clone(), value);
        }
        Ok(values)
    }
}
